#include "ui/server/viewer_server.hpp"

#include <fcntl.h>

#include "base/error.hpp"
#include "ui/server/page.hpp"
#include "ui/server/route.hpp"

namespace warpglass {
namespace {

// Below this, packing a reply takes longer than sending it.
constexpr size_t kPackFromBytes = 16 << 10;
// A browser keeps no longer statement in its URL.
constexpr size_t kLongestParameters = 4 << 20;

// In a time that does not depend on where they differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
  unsigned difference = given.size() != secret.size();
  for (size_t at = 0; at < std::min(given.size(), secret.size()); ++at) {
    difference |= static_cast<unsigned char>(given[at] ^ secret[at]);
  }
  return difference == 0;
}

bool is_wildcard(const std::string& address) { return address == "0.0.0.0" || address == "::"; }

HttpResponse reply(int status, std::string content_type, std::string body) {
  return {status,
          std::move(content_type),
          std::move(body),
          {{"Cache-Control", "no-store"},
           {"Referrer-Policy", "no-referrer"},
           {"X-Content-Type-Options", "nosniff"},
           {"X-Frame-Options", "DENY"}}};
}

HttpResponse failure(int status, const std::string& message) {
  return reply(status, "text/plain; charset=utf-8", message + "\n");
}

// Those that are too long for an address come as the body of a POST.
HttpQuery parameters_of(const HttpRequest& request) {
  std::string body;
  const auto keep = [&](std::string_view piece) {
    return body.append(piece).size() <= kLongestParameters;
  };
  if (request.read_body && !request.read_body(keep)) {
    fail<UsageError>("a request may hold {} MiB. Run a longer statement with `warpglass query`.",
                     kLongestParameters >> 20);
  }
  HttpQuery parameters = parse_query(body);
  parameters.insert(request.query.begin(), request.query.end());
  return parameters;
}

}  // namespace

ViewerServer::ViewerServer(ReportCatalog& catalog, ServerOptions options)
    : catalog_(catalog),
      options_(std::move(options)),
      token_(random_token()),
      ticket_(random_token()),
      http_([this](const HttpRequest& request) { return admit(request); },
            [this](const HttpRequest& request) { return answer(request); }),
      port_(http_.bind(options_.address, options_.port.value_or(kDefaultViewerPort))) {
  if (port_ < 0 && !options_.port) {
    port_ = http_.bind(options_.address, 0);
  }
  if (port_ < 0) {
    fail(
        "cannot listen on {} port {}: the port is taken, or the address is not this machine's. "
        "`--port 0` picks a free port.",
        options_.address, options_.port.value_or(kDefaultViewerPort));
  }
  std::vector<std::string>& hosts = options_.allowed_hosts;
  hosts.insert(hosts.end(), {"localhost", "127.0.0.1", "::1"});
  if (!is_wildcard(options_.address)) {
    hosts.push_back(options_.address);
  }
  std::ranges::transform(hosts, hosts.begin(), host_name);
}

std::string ViewerServer::url_with(const std::string& token) const {
  const std::string host = is_wildcard(options_.address) ? "127.0.0.1" : options_.address;
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return text("http://{}:{}/?token={}", is_ipv6 ? "[" + host + "]" : host, port_, token);
}

HttpResponse ViewerServer::admit(const HttpRequest& request) {
  const std::string host = host_name(request.header("Host"));
  if (std::ranges::find(options_.allowed_hosts, host) == options_.allowed_hosts.end()) {
    return failure(403,
                   "This viewer does not answer to that host name. If it is this machine's, start "
                   "`warpglass view` with `--allow-host NAME`.");
  }
  const std::string token = Request(catalog_, request.query).word("token");
  if (is_same_secret(token, token_) ||
      is_same_secret(request.header("Authorization"), "Bearer " + token_)) {
    return {};
  }
  if (is_same_secret(token, ticket_) && !ticket_used_.exchange(true)) {
    HttpResponse redirect = failure(303, "");
    redirect.headers["Location"] = "/?token=" + token_;
    return redirect;
  }
  return failure(403,
                 "This address lacks the viewer's token, or has an old one. Open the whole URL "
                 "that `warpglass view` printed.");
}

HttpResponse ViewerServer::answer(const HttpRequest& request) try {
  const std::string_view prefix = "/api/";
  const auto route =
      request.path.starts_with(prefix) ? find_route(request.path.substr(prefix.size())) : nullptr;
  HttpResponse response;
  if (request.path == "/") {
    response = reply(200, "text/html; charset=utf-8", viewer_page());
  } else if (request.path == "/api/upload" && request.read_body) {
    response = reply(200, "application/json", receive_upload(request));
  } else if (route) {
    Request arguments(catalog_, parameters_of(request), request.is_abandoned);
    response = reply(200, "application/json", route(arguments));
  } else {
    return failure(404, "The viewer has nothing at this address.");
  }
  if (response.body.size() >= kPackFromBytes &&
      request.header("Accept-Encoding").find("gzip") != std::string::npos) {
    response.body = gzip(response.body, 1);
    response.headers["Content-Encoding"] = "gzip";
  }
  return response;
} catch (const UsageError& error) {
  return failure(400, error.what());
} catch (const Error& error) {
  return failure(422, error.what());
} catch (const std::exception& error) {
  return failure(500, error.what());
}

std::string ViewerServer::receive_upload(const HttpRequest& request) {
  const int64_t bytes = std::strtoll(request.header("Content-Length").c_str(), nullptr, 10);
  if (bytes <= 0 || bytes > kLargestUploadBytes) {
    fail<UsageError>("a dropped file must hold from 1 byte to {} GiB. Name a larger one to `view`.",
                     kLargestUploadBytes >> 30);
  }
  const Path path = catalog_.place_for_upload(Request(catalog_, request.query).word("name"));
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  int64_t received = 0;
  const auto store = [&](std::string_view piece) {
    return (received += piece.size()) <= bytes && write_all(file.get(), piece);
  };
  if (!file || !request.read_body(store)) {
    std::filesystem::remove_all(path.parent_path());
    fail(
        "the dropped file did not arrive whole. Check the free space of TMPDIR, and drop it "
        "again.");
  }
  return Json().set("key", catalog_.add_upload(path)).dump();
}

}  // namespace warpglass
