#include "ui/server/page.hpp"

#include <sys/random.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/embedded.hpp"
#include "base/error.hpp"

namespace warpglass {

std::span<const EmbeddedFile> viewer_files();

std::string viewer_page(std::string_view snapshot) {
  const auto file = [](std::string_view name) {
    return std::ranges::find(viewer_files(), name, &EmbeddedFile::name)->text;
  };
  return text(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none';
  form-action 'none'; img-src data:; style-src 'nonce-{0}'; script-src 'nonce-{0}'; connect-src {1}">
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Warpglass</title>
<link rel="icon" href="data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Cpath d='M1 2h14v3H1zM4 6.5h8v3H4zM6 11h4v3H6z' fill='%230072b2'/%3E%3C/svg%3E">
<style nonce="{0}">{2}</style>
</head>
<body>
<noscript>The Warpglass viewer needs JavaScript.</noscript>
<div id="app"></div>
<script id="snapshot" type="application/octet-stream">{3}</script>
<script nonce="{0}">{4}</script>
</body>
</html>
)",
              random_token(), snapshot.empty() ? "'self'" : "'none'", file("viewer.css"),
              base64(snapshot), file("viewer.js"));
}

std::string random_token() {
  std::array<uint64_t, 2> bits{};
  if (getentropy(bits.data(), sizeof bits) != 0) {
    fail("cannot get random bytes for the viewer's token: {}.", system_error_text());
  }
  return text("{:016x}{:016x}", bits[0], bits[1]);
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string encoded;
  for (size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view group = bytes.substr(first, 3);
    uint32_t bits = 0;
    for (size_t at = 0; at < group.size(); ++at) {
      bits |= uint32_t{static_cast<uint8_t>(group[at])} << (16 - 8 * at);
    }
    for (size_t at = 0; at < 4; ++at) {
      encoded += at <= group.size() ? kDigits[bits >> (18 - 6 * at) & 63] : '=';
    }
  }
  return encoded;
}

std::string gzip(std::string_view bytes, int level) {
  constexpr int kGzipWindow = MAX_WBITS + 16;
  z_stream stream{};
  if (deflateInit2(&stream, level, Z_DEFLATED, kGzipWindow, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY)) {
    throw std::bad_alloc();
  }
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

}  // namespace warpglass
