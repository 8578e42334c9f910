#include "modes/export/decode/query_tree.hpp"

#include <vector>

#include "modes/export/decode/decoder.hpp"

namespace pgpvac::row_export {
namespace {

// For each node, the index that follows its last descendant.
std::vector<std::size_t> find_subtree_ends(std::span<const QueryNode> nodes) {
  constexpr const char* kMalformed = "the query is malformed";
  std::vector<std::size_t> ends(nodes.size());
  for (std::size_t i = nodes.size(); i-- > 0;) {
    ends[i] = i + 1;
    for (int operand = 0; operand < nodes[i].operands; ++operand) {
      if (ends[i] == nodes.size()) refuse_value(kMalformed);
      ends[i] = ends[ends[i]];
    }
  }
  if (ends.front() != nodes.size()) refuse_value(kMalformed);
  return ends;
}

}  // namespace

// It does not recurse, because a long list of alternatives is a very deep tree.
void append_query_tree(std::span<const QueryNode> nodes, std::string& out) {
  if (nodes.empty()) return;
  const std::vector<std::size_t> ends = find_subtree_ends(nodes);
  // What is still to be written, last first: either a text, or else a node's whole subtree.
  struct Step {
    std::string_view text;
    std::size_t node = 0;
  };
  std::vector<Step> steps(1);
  const auto push_operand = [&](std::size_t node, bool enclosed) {
    if (enclosed) steps.push_back({" )"});
    steps.push_back({{}, node});
    if (enclosed) steps.push_back({"( "});
  };
  while (!steps.empty()) {
    const auto [text, index] = steps.back();
    steps.pop_back();
    const QueryNode& node = nodes[index];
    if (!text.empty() || node.operands == 0) {
      out += text.empty() ? node.text : text;
      continue;
    }
    const std::size_t right = index + 1;
    push_operand(right, nodes[right].operands >= node.operands);
    steps.push_back({node.text});
    if (node.operands == 1) continue;
    // Operators associate to the left, so a chain of the same one needs no parentheses.
    const std::size_t left = ends[right];
    push_operand(left, nodes[left].operands == 2 && nodes[left].text != node.text);
  }
}

}  // namespace pgpvac::row_export
