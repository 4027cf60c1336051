// The viewer as one HTML page that loads nothing else.
#pragma once

#include <string>
#include <string_view>

namespace warpglass {

// `snapshot` is a report's data for a page that has no server, as gzipped JSON. The page's policy
// lets only its own script run, and lets that reach only the page's own server, if it has one.
std::string viewer_page(std::string_view snapshot = {});

// 128 random bits, in hexadecimal.
std::string random_token();

std::string base64(std::string_view bytes);

// Level 1 is the fastest and 9 the smallest.
std::string gzip(std::string_view bytes, int level);

}  // namespace warpglass
