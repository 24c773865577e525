#pragma once

#include <cstddef>
#include <tuple>

// Spells out a declared function's parameters, so that the API table need not repeat them.
namespace dnnshim::api {

template <class Function>
struct Signature;

template <class Returned, class... Parameters>
struct Signature<Returned(Parameters...)> {
  using Result = Returned;
  template <std::size_t kIndex>
  using Parameter = std::tuple_element_t<kIndex, std::tuple<Parameters...>>;
};

}  // namespace dnnshim::api

#define DNNSHIM_RESULT(name) dnnshim::api::Signature<decltype(name)>::Result
#define DNNSHIM_PARAMETER(name, index) \
  dnnshim::api::Signature<decltype(name)>::Parameter<index> argument##index
#define DNNSHIM_ARGUMENT(name, index) argument##index

// DNNSHIM_LIST_<n>(item, name) is item(name, 0), ..., item(name, n - 1).
#define DNNSHIM_LIST_0(item, name)
#define DNNSHIM_LIST_1(item, name) item(name, 0)
#define DNNSHIM_LIST_2(item, name) DNNSHIM_LIST_1(item, name), item(name, 1)
#define DNNSHIM_LIST_3(item, name) DNNSHIM_LIST_2(item, name), item(name, 2)
#define DNNSHIM_LIST_4(item, name) DNNSHIM_LIST_3(item, name), item(name, 3)
#define DNNSHIM_LIST_5(item, name) DNNSHIM_LIST_4(item, name), item(name, 4)
#define DNNSHIM_LIST_6(item, name) DNNSHIM_LIST_5(item, name), item(name, 5)
#define DNNSHIM_LIST_7(item, name) DNNSHIM_LIST_6(item, name), item(name, 6)
#define DNNSHIM_LIST_8(item, name) DNNSHIM_LIST_7(item, name), item(name, 7)
#define DNNSHIM_LIST_9(item, name) DNNSHIM_LIST_8(item, name), item(name, 8)
#define DNNSHIM_LIST_10(item, name) DNNSHIM_LIST_9(item, name), item(name, 9)
#define DNNSHIM_LIST_11(item, name) DNNSHIM_LIST_10(item, name), item(name, 10)
#define DNNSHIM_LIST_12(item, name) DNNSHIM_LIST_11(item, name), item(name, 11)
#define DNNSHIM_LIST_13(item, name) DNNSHIM_LIST_12(item, name), item(name, 12)
#define DNNSHIM_LIST_14(item, name) DNNSHIM_LIST_13(item, name), item(name, 13)
#define DNNSHIM_LIST_15(item, name) DNNSHIM_LIST_14(item, name), item(name, 14)
#define DNNSHIM_LIST_16(item, name) DNNSHIM_LIST_15(item, name), item(name, 15)
#define DNNSHIM_LIST_17(item, name) DNNSHIM_LIST_16(item, name), item(name, 16)
#define DNNSHIM_LIST_18(item, name) DNNSHIM_LIST_17(item, name), item(name, 17)
#define DNNSHIM_LIST_19(item, name) DNNSHIM_LIST_18(item, name), item(name, 18)
#define DNNSHIM_LIST_20(item, name) DNNSHIM_LIST_19(item, name), item(name, 19)
#define DNNSHIM_LIST_21(item, name) DNNSHIM_LIST_20(item, name), item(name, 20)
#define DNNSHIM_LIST_22(item, name) DNNSHIM_LIST_21(item, name), item(name, 21)
#define DNNSHIM_LIST_23(item, name) DNNSHIM_LIST_22(item, name), item(name, 22)
#define DNNSHIM_LIST_24(item, name) DNNSHIM_LIST_23(item, name), item(name, 23)
#define DNNSHIM_LIST_25(item, name) DNNSHIM_LIST_24(item, name), item(name, 24)
#define DNNSHIM_LIST_26(item, name) DNNSHIM_LIST_25(item, name), item(name, 25)
#define DNNSHIM_LIST_27(item, name) DNNSHIM_LIST_26(item, name), item(name, 26)
#define DNNSHIM_LIST_28(item, name) DNNSHIM_LIST_27(item, name), item(name, 27)
#define DNNSHIM_LIST_29(item, name) DNNSHIM_LIST_28(item, name), item(name, 28)
#define DNNSHIM_LIST_30(item, name) DNNSHIM_LIST_29(item, name), item(name, 29)
#define DNNSHIM_LIST_31(item, name) DNNSHIM_LIST_30(item, name), item(name, 30)
#define DNNSHIM_LIST_32(item, name) DNNSHIM_LIST_31(item, name), item(name, 31)
#define DNNSHIM_LIST_33(item, name) DNNSHIM_LIST_32(item, name), item(name, 32)
