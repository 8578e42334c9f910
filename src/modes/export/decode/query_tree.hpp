// The tree of a tsquery or an ltxtquery. Both store it as an array in prefix order: an operator,
// its right operand, and then its left operand.
#pragma once

#include <span>
#include <string>

namespace pgpvac::row_export {

struct QueryNode {
  int operands = 0;  // none for a word, one for a negation, and two for the other operators
  std::string text;
};

// Writes it in infix order, with the parentheses that keep its shape. Throws Damage unless the
// nodes are exactly one tree.
void append_query_tree(std::span<const QueryNode> nodes, std::string& out);

}  // namespace pgpvac::row_export
