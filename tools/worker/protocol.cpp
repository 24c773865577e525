#include "worker/protocol.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace dnnshim::harness::protocol {
namespace {

using Length = std::uint32_t;

std::string with_length(const std::string& bytes) {
  return pack<Length>({static_cast<Length>(bytes.size())}) + bytes;
}

Length length_at(const std::string& bytes, std::size_t at) {
  return unpack<Length>(bytes.substr(at, sizeof(Length))).at(0);
}

}  // namespace

bool send(int socket, const Words& message) {
  std::string body;
  for (const std::string& word : message) body += with_length(word);
  const std::string frame = with_length(body);
  for (std::size_t sent = 0; sent < frame.size();) {
    const ssize_t count = ::send(socket, frame.data() + sent, frame.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) sent += count;
  }
  return true;
}

// The two ends take turns, so a read never runs into the next message.
std::optional<Words> receive(int socket, const std::function<void()>& wait) {
  std::string frame;
  std::array<char, 4096> block{};
  while (frame.size() < sizeof(Length) || frame.size() < sizeof(Length) + length_at(frame, 0)) {
    wait();
    const ssize_t count = recv(socket, block.data(), block.size(), 0);
    if (count == 0 || (count < 0 && errno != EINTR)) return std::nullopt;
    if (count > 0) frame.append(block.data(), count);
  }
  Words message;
  for (std::size_t at = sizeof(Length); at < frame.size(); at += sizeof(Length) + message.back().size()) {
    message.push_back(frame.substr(at + sizeof(Length), length_at(frame, at)));
  }
  return message;
}

}  // namespace dnnshim::harness::protocol
