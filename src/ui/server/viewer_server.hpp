// The viewer's server, and who may talk to it.
//
// Every request needs the token, which keeps out the machine's other users, and a Host that is
// allowed, which keeps out web pages whose name was rebound to this address. The port in Host is
// not checked, as forwarding changes it. The token is never a cookie: browsers send those to every
// port of a host.
#pragma once

#include "ui/server/catalog.hpp"
#include "ui/server/http.hpp"

namespace warpglass {

constexpr int kDefaultViewerPort = 7575;

struct ServerOptions {
  std::string address = "127.0.0.1";
  std::optional<int> port;  // Without one: the default if it is free, and otherwise any.
  std::vector<std::string> allowed_hosts;
};

class ViewerServer {
 public:
  // Listens at once, or fails.
  ViewerServer(ReportCatalog& catalog, ServerOptions options);

  int port() const { return port_; }
  std::string url() const { return url_with(token_); }
  // Leads to url(), once. It can go on a browser's command line, which other users can read.
  std::string single_use_url() const { return url_with(ticket_); }

  void serve_forever() { http_.serve_forever(); }

 private:
  std::string url_with(const std::string& token) const;
  HttpResponse admit(const HttpRequest& request);
  HttpResponse answer(const HttpRequest& request);
  std::string receive_upload(const HttpRequest& request);

  ReportCatalog& catalog_;
  ServerOptions options_;
  std::string token_;
  std::string ticket_;
  std::atomic<bool> ticket_used_ = false;
  HttpServer http_;
  int port_;
};

}  // namespace warpglass
