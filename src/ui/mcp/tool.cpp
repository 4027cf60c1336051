#include "ui/mcp/tool.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/projections.hpp"

namespace warpglass {
namespace {

// Of a page's rows: about a thousand tokens, and five thousand for whoever gives a `limit`.
constexpr size_t kPageBytes = 4'000;
constexpr size_t kLimitedPageBytes = 20'000;
// Agents refuse a much longer reply.
constexpr size_t kMostReplyBytes = 60'000;
// Parsed, this takes ten times as much.
constexpr size_t kMostCommandBytes = 100'000'000;

std::vector<ToolParameter> parameters_of(const Tool& tool) {
  std::vector<ToolParameter> parameters = tool.parameters;
  if (!tool.runs_programs) {
    parameters.push_back({.name = "offset", .type = ToolParameter::kCount});
    parameters.push_back(
        {.name = "limit", .description = "Rows", .type = ToolParameter::kPositive});
  }
  return parameters;
}

Document schema_of(const ToolParameter& parameter) {
  constexpr std::array kTypes = {"string", "integer", "integer", "boolean", "array"};
  Document schema = {{"type", kTypes[parameter.type]},
                     {"description", parameter.description},
                     {"enum", parameter.choices}};
  if (parameter.type == ToolParameter::kTexts) {
    schema["items"]["type"] = "string";
  }
  if (parameter.type == ToolParameter::kPositive) {
    schema["minimum"] = 1;
  }
  return tidy(schema);
}

Document definition_of(const Tool& tool) {
  Document schema = {{"type", "object"}, {"additionalProperties", false}};
  for (const ToolParameter& parameter : parameters_of(tool)) {
    schema["properties"][parameter.name] = schema_of(parameter);
    if (parameter.is_required) {
      schema["required"].push_back(parameter.name);
    }
  }
  return {{"name", tool.name},
          {"description", tool.description},
          {"inputSchema", std::move(schema)},
          {"annotations",
           {{"readOnlyHint", !tool.runs_programs}, {"openWorldHint", tool.runs_programs}}}};
}

// A command's word ends at a null character.
bool is_word(const Document& value) {
  return value.is_string() && value.get_ref<const std::string&>().find('\0') == std::string::npos;
}

void check_value(const ToolParameter& parameter, const Document& value) {
  const auto require = [&](bool fits, std::string_view what) {
    if (!fits) {
      fail("`{}` takes {}.", parameter.name, what);
    }
  };
  switch (parameter.type) {
    case ToolParameter::kText:
      require(is_word(value), "a string");
      require(parameter.choices.empty() ||
                  std::ranges::count(parameter.choices, value.get<std::string>()) > 0,
              "one of " + join(parameter.choices, ", "));
      break;
    case ToolParameter::kCount:
    case ToolParameter::kPositive: {
      const uint64_t least = parameter.type == ToolParameter::kPositive ? 1 : 0;
      require(value.is_number_unsigned() && std::clamp<uint64_t>(value, least, INT32_MAX) == value,
              text("a whole number from {} up", least));
      break;
    }
    case ToolParameter::kTruth:
      require(value.is_boolean(), "true or false");
      break;
    case ToolParameter::kTexts:
      require(
          value.is_array() && !value.empty() && std::all_of(value.begin(), value.end(), is_word),
          "a list of one or more strings");
  }
}

// Agents often send null or "" for what they mean to leave out.
Document checked_arguments(const Tool& tool, const Document& given) {
  if (!given.is_object() && !given.is_null()) {
    fail("give the arguments as an object.");
  }
  const std::vector<ToolParameter> parameters = parameters_of(tool);
  Document arguments = Document::object();
  for (const auto& [name, value] : given.items()) {
    const auto parameter = std::ranges::find(parameters, name, &ToolParameter::name);
    if (parameter == parameters.end()) {
      fail("`{}` has no argument `{}`. It takes {}.", tool.name, name,
           join(vector_of(parameters, &ToolParameter::name), ", "));
    }
    if (!value.is_null() && value != Document("")) {
      check_value(*parameter, value);
      arguments[name] = value;
    }
  }
  for (const ToolParameter& parameter : parameters) {
    if (parameter.is_required && !arguments.contains(parameter.name)) {
      fail("give `{}`: {}.", parameter.name, parameter.description);
    }
  }
  return arguments;
}

// A command's notices, and last its error. One may have several lines.
Words messages_in(const std::string& errors) {
  constexpr std::string_view kStart = "warpglass: ";
  Words messages;
  for (const std::string& line : split(errors, '\n')) {
    if (line.starts_with(kStart) || messages.empty()) {
      messages.push_back(line.substr(line.starts_with(kStart) ? kStart.size() : 0));
    } else {
      messages.back() += ' ' + line;
    }
  }
  return messages;
}

}  // namespace

const Tool* find_tool(const std::string& name) {
  const auto tool = std::ranges::find(all_tools(), name, &Tool::name);
  return tool != all_tools().end() ? &*tool : nullptr;
}

Words ToolCall::with_options(Words command) const {
  command.emplace_back("--format=json");
  for (const ToolParameter& parameter : tool.parameters) {
    if (!parameter.option.empty() && arguments.contains(parameter.name)) {
      // A value that is no list counts as a list of itself.
      for (const Document& value : arguments[parameter.name]) {
        command.push_back(text("{}={}", parameter.option,
                               value.is_string() ? value.get<std::string>() : value.dump()));
      }
    }
  }
  return command;
}

Document ToolCall::read(const Words& command, const Words& report_parameters) {
  Words words = with_options(command);
  for (const std::string& parameter : report_parameters) {
    // `diff` has this word between its two sides.
    if (&parameter != &report_parameters.front()) {
      words.emplace_back("vs");
    }
    words.push_back(reports.argument_for(word(parameter.c_str())));
  }
  return Document::parse(run(words));
}

std::string ToolCall::run(const Words& words) {
  ChildEnd end = run_child(words, reports.conversions(), {kMostCommandBytes}, is_abandoned);
  const Words messages = messages_in(reports.in_given_names(end.errors));
  if (end.is_cut) {
    fail("there is too much to read at once. Give `steps` or `time`.");
  }
  if (end.status != 0 && (messages.empty() || end.status > 2)) {
    fail("`{}` ended with status {}. If memory ran out, give `steps` or `time`.", tool.name,
         end.status);
  }
  if (end.status != 0) {
    throw Error(messages.back());
  }
  notices.insert(notices.end(), messages.begin(), messages.end());
  return std::move(end.output);
}

Document Toolbox::definitions() const {
  Document definitions = Document::array();
  for (const Tool& tool : all_tools()) {
    if (allows_recording_ || !tool.runs_programs) {
      definitions.push_back(definition_of(tool));
    }
  }
  return definitions;
}

ToolReply Toolbox::call(const Tool& tool, const Document& arguments,
                        const std::function<bool()>& is_abandoned) try {
  if (tool.runs_programs && !allows_recording_) {
    fail(
        "recording is off. Ask the user to run `warpglass diagnose -o NAME COMMAND`, or to start "
        "this server with --allow-recording.");
  }
  Document reply = answer(tool, checked_arguments(tool, arguments), is_abandoned);
  if (const size_t bytes = one_line(reply).size(); bytes > kMostReplyBytes) {
    fail("one row makes a reply of {} bytes, and the limit is {}. Ask for fewer columns.", bytes,
         kMostReplyBytes);
  }
  return {std::move(reply)};
} catch (const std::exception& error) {
  // Its end says what to do, so a long one loses its middle.
  constexpr size_t kHalf = 450;
  std::string message = error.what();
  if (message.size() > 2 * kHalf) {
    message.replace(kHalf, message.size() - 2 * kHalf, " … ");
  }
  return {{{"error", with_plain_texts(message)}}, true};
}

Document Toolbox::answer(const Tool& tool, Document arguments,
                         const std::function<bool()>& is_abandoned) {
  const Page page{.offset = arguments.value("offset", size_t{0}),
                  .rows = arguments.value("limit", tool.rows),
                  .bytes = arguments.contains("limit") ? kLimitedPageBytes : kPageBytes};
  arguments.erase("offset");
  arguments.erase("limit");
  Document question = {{tool.name, arguments}};
  if (page.offset == 0 || question != last_question_) {
    ToolCall call(tool, arguments, reports_, is_abandoned);
    last_answer_ = tool.answer(call);
    last_question_ = std::move(question);
    if (!call.notices.empty()) {
      last_answer_["notices"] = tidy(call.notices);
    }
  }
  return page_of(last_answer_, tool.paged, page, tool.shape);
}

}  // namespace warpglass
