#include "ui/server/http.hpp"

#define CPPHTTPLIB_REQUEST_URI_MAX_LENGTH 65536
#define CPPHTTPLIB_MAX_LINE_LENGTH 131072
#include <httplib.h>

#include "base/words.hpp"

namespace warpglass {
namespace {

HttpRequest request_of(const httplib::Request& request) {
  return {request.path,
          {request.params.begin(), request.params.end()},
          [&request](const char* name) { return request.get_header_value(name); },
          request.is_connection_closed};
}

void send(HttpResponse reply, httplib::Response& response) {
  response.status = reply.status;
  for (const auto& [name, value] : reply.headers) {
    response.set_header(name, value);
  }
  response.set_content(std::move(reply.body), reply.content_type);
}

}  // namespace

HttpServer::HttpServer(Handler refusal, Handler handler)
    : server_(std::make_unique<httplib::Server>()) {
  using Outcome = httplib::Server::HandlerResponse;
  server_->set_tcp_nodelay(true);
  server_->set_payload_max_length(SIZE_MAX);
  // The default, SO_REUSEPORT, would let two viewers share a port and each get half the requests.
  server_->set_socket_options([](socket_t socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  server_->set_pre_routing_handler(
      [refusal = std::move(refusal), handler](const httplib::Request& in, httplib::Response& out) {
        HttpResponse reply = refusal(request_of(in));
        if (reply.status == 200 && in.method == "POST") {
          return Outcome::Unhandled;
        }
        send(reply.status == 200 ? handler(request_of(in)) : std::move(reply), out);
        return Outcome::Handled;
      });
  server_->Post("/api/:route",
                [handler = std::move(handler)](const httplib::Request& in, httplib::Response& out,
                                               const httplib::ContentReader& read) {
                  HttpRequest request = request_of(in);
                  request.read_body = [&](const auto& take) {
                    return !in.is_multipart_form_data() &&
                           read([&](const char* data, size_t size) { return take({data, size}); });
                  };
                  send(handler(request), out);
                });
}

HttpServer::~HttpServer() = default;

int HttpServer::bind(const std::string& address, int port) {
  if (port == 0) {
    return server_->bind_to_any_port(address);
  }
  if (server_->bind_to_port(address, port)) {
    return port;
  }
  server_->stop();  // Until then it would refuse another port too.
  return -1;
}

void HttpServer::serve_forever() { server_->listen_after_bind(); }

void HttpServer::stop() {
  server_->wait_until_ready();
  server_->stop();
}

std::string host_name(std::string host) {
  if (host.starts_with('[')) {
    host = host.substr(1, host.find(']') - 1);
  } else if (std::ranges::count(host, ':') == 1) {
    host.resize(host.find(':'));
  }
  std::ranges::transform(host, host.begin(), [](unsigned char c) { return std::tolower(c); });
  return host;
}

HttpQuery parse_query(const std::string& encoded) {
  HttpQuery parameters;
  for (const std::string& pair : split(encoded, '&')) {
    const size_t equals = pair.find('=');
    const std::string value = equals == std::string::npos ? "" : pair.substr(equals + 1);
    parameters.emplace(httplib::decode_query_component(pair.substr(0, equals)),
                       httplib::decode_query_component(value));
  }
  return parameters;
}

}  // namespace warpglass
