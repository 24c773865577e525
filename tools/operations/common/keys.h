#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "problems/problem.h"

// The keys that many operations have, and how random problems set them.
namespace dnnshim::harness {

using Keys = std::vector<Key>;

Keys joined_keys(std::initializer_list<Keys> parts);

// `choices` are separated by spaces. The fallback is the first, unless one is given.
Key word_key(const std::string& name, const std::string& choices, const std::string& fallback = "");
Key number_key(const std::string& name, const std::string& fallback);

// The same key, printed even at its fallback.
Key shown(Key key);

Keys blend_keys();  // alpha, beta
Key in_place_key();

// data, seed, inputs and misuse. The misuses are those that suit any call (see bind_script), and
// `more_misuses`, separated by spaces.
Keys closing_keys(const std::string& more_misuses, const std::string& data_fallback = "normal");

// The place of the problem's word among the key's choices.
int choice_of(const Fields& fields, const std::string& key);

// The value that the library reads from a scalar argument such as alpha: a float, unless the type is f64.
double scalar_of(const Fields& fields, const std::string& key);

// Sets `type` to a floating one, and `layout`.
void draw_type_and_layout(Random& random, Fields& fields);

// Sets alpha and beta in one problem of five.
void draw_blend(Random& random, Fields& fields);

}  // namespace dnnshim::harness
