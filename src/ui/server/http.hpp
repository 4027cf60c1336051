// HTTP, and nothing of Warpglass. This keeps cpp-httplib, which is slow to compile, in one
// translation unit that seldom changes.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace httplib {
class Server;
}

namespace warpglass {

using HttpQuery = std::map<std::string, std::string, std::less<>>;

struct HttpRequest {
  std::string path;
  HttpQuery query;
  std::function<std::string(const char* name)> header;
  // Whether the client has closed its connection, and so wants no reply.
  std::function<bool()> is_abandoned;
  // Set for a POST. Hands over the body in pieces, and returns whether all of it came.
  std::function<bool(const std::function<bool(std::string_view)>&)> read_body;
};

struct HttpResponse {
  int status = 200;
  std::string content_type;
  std::string body;
  std::map<std::string, std::string> headers;
};

class HttpServer {
 public:
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  // `refusal` sees each request before its body is read. It gives status 200 to let it through.
  HttpServer(Handler refusal, Handler handler);
  ~HttpServer();

  // Port 0 means any that is free. Returns the port, or -1.
  int bind(const std::string& address, int port);
  void serve_forever();
  // Makes `serve_forever` return, which another thread is in or is about to call.
  void stop();

 private:
  std::unique_ptr<httplib::Server> server_;
};

// "LocalHost:80" gives "localhost", and both "[::1]:80" and "::1" give "::1".
std::string host_name(std::string host);

// "a=1&b=x%20y"
HttpQuery parse_query(const std::string& encoded);

}  // namespace warpglass
