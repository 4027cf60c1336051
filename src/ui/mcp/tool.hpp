// What a tool is, and how one is called. tools.cpp has them all.
#pragma once

#include "ui/mcp/child.hpp"
#include "ui/mcp/named_reports.hpp"
#include "ui/mcp/reply.hpp"

namespace warpglass {

struct ToolParameter {
  enum Type { kText, kCount, kPositive, kTruth, kTexts };

  std::string name;
  std::string description;
  std::string option;  // The command's option that gets its value, if one does.
  Type type = kText;
  Words choices;
  bool is_required = false;
};

class ToolCall;

struct Tool {
  std::string name;
  std::string description;
  std::vector<ToolParameter> parameters;  // `offset` and `limit` are added.
  // All of the reply, with every row. It throws Error with a message that says what to do next.
  Document (*answer)(ToolCall& call) = nullptr;
  // The key of the list that is paged, and its rows on a page unless `limit` is given.
  std::string paged;
  size_t rows = 10;
  // What is shown of one of those rows. Only those of the page are asked for.
  Document (*shape)(const Document& row) = tidy;
  bool runs_programs = false;
};

const std::vector<Tool>& all_tools();
// Null for an unknown name.
const Tool* find_tool(const std::string& name);

// A tool's arguments, which have been checked, and its way to the commands.
class ToolCall {
 public:
  ToolCall(const Tool& tool, const Document& arguments, NamedReports& reports,
           const std::function<bool()>& is_abandoned)
      : tool(tool), arguments(arguments), reports(reports), is_abandoned(is_abandoned) {}

  // Empty where it was not given.
  std::string word(const char* name) const { return arguments.value(name, ""); }

  // The command's words, with --format json and an option for each argument that has one.
  Words with_options(Words command) const;

  // What a command prints. Its notices are added to the reply, and its error is thrown.
  std::string run(const Words& words);

  // The same, about the reports that these parameters name.
  Document read(const Words& command, const Words& report_parameters = {"report"});

  const Tool& tool;
  const Document& arguments;
  NamedReports& reports;
  const std::function<bool()>& is_abandoned;
  Words notices;
};

struct ToolReply {
  Document data;
  bool is_error = false;
};

class Toolbox {
 public:
  explicit Toolbox(bool allows_recording) : allows_recording_(allows_recording) {}

  // As tools/list gives them. Any thread may call this.
  Document definitions() const;

  ToolReply call(const Tool& tool, const Document& arguments,
                 const std::function<bool()>& is_abandoned);

 private:
  Document answer(const Tool& tool, Document arguments, const std::function<bool()>& is_abandoned);

  bool allows_recording_;
  NamedReports reports_;
  // Later pages come from the same answer as the first, so they cost nothing and fit together.
  Document last_question_;
  Document last_answer_;
};

}  // namespace warpglass
