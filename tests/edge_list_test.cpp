#include "tests/support/worlds.hpp"

namespace lockstep::test::edge_list_test {
namespace {

World network(const std::string& file, u32 slices = 1) {
  return {bundled("epidemic"), {.slices = slices}, {{{"first_case", "4"}}, 1, {{"contact", file}}}};
}

TEST_CASE("an edge list as other programs write it gives the same network") {
  const std::string saved = GENERATE(
      // SNAP
      "# Directed graph: a.txt\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n4\t9\n9\t20\n",
      "# FromNodeId\tToNodeId\r\n4 9\r\n9 20\r\n", "id_1,id_2\n4,9\n9,20\n", "node_1,node_2\n4,9\n9,20\n",
      "4 9 1082040961\n9 20 1082155839\n", "4,9,-1,1289241911.7\n9,20,2,1289241941.5\n",
      // KONECT
      "% sym unweighted\n% 2 3 3\n4 9 \n9\t20 \n", "% asym positive\n4 9 1 1230\n% a \"b\n9 20 .5 1231\n",
      // NetworkX
      "4 9 {}\n9 20 {'weight': 1, 'kind': 'old friend'}\n", "4 9 {'a': 1, 'b': 2}\n9 20 {}\n",
      "4,9,{}\n9,20,{'a': 1, 'b': 2}\n", "4\t9\t{'weight': 1.5}\n9\t20\t{}\n",
      // igraph, R and NumPy
      "4 9\n9 20", "\"from\" \"to\"\n4 9\n9 20\n", "\"\",\"from\",\"to\"\n\"1\",4,9\n\"2\",9,20\n",
      "4.000000000000000000e+00 9.000000000000000000e+00\n9.000000000000000000e+00 2.000000000000000000e+01\n",
      // By hand
      "source target\n  4   9\n  9  20\n", "weight;p1;p2\n0,5;4;9\n1,5;9;20\n", "# t i j\n20 4 9\n40 9 20\n",
      "person1, person2\n4, 9\n9, 20\n", "# my friends\n4 9\n#not \"this\n9 20\n",
      "# each source has one target\n4 9\n9 20\n", "A survey,\n# from,to\n4,9\n9,20\n",
      "from,to\n# first wave\n4,9\n9,20\n");
  INFO(saved);
  const World world = network(saved, 2);
  CHECK(world.column("person", "id") == Numbers{4, 9, 20});
  CHECK(world.hash() == network("source,target\n4,9\n9,20\n").hash());
}

TEST_CASE("a file that might not be the edge list that it seems is refused") {
  const auto [file, message] = GENERATE(table<std::string, std::string>({
      {"ego,alter\n4,9\n", "the file has 'ego', 'alter'; say which is which with --column contact.source=HEADER"},
      {"# when who whom\n20 4 9\n", "the file has 'when', 'who', 'whom'"},
      {"from,to,p1,p2\n4,9,1,2\n", "the file has 'from', 'to', 'p1', 'p2'"},
      {"source,to\n4,9\n", "needs a column target"},
      {"0 1 0 0 1\n1 0 1 0 0\n",
       "no header row, and 5 columns; say which is which with --column contact.source=POSITION"},
      {"4 9 20\n9 20\n20\n", "line 2: it has 2 fields, and other rows have 3"},
      {"2\n4 9\n9 20\n", "line 1: it has 1 field"},
      {"from,to\n4,\n9,20\n", "line 2, column 2 (to): it is empty"},
      {"from,to\n4,9\nash,9\n", "line 3, column 1 (from): 'ash' is not a whole number"},
      {"4 9\n9 20\n*Arcs\n4 20\n", "line 3: '*Arcs' begins a line that has no numbers, so a second section"},
      {"# 4\n9 1\n# 9\n20 1\n", "igraph's LGL format"},
      {"%%MatrixMarket matrix coordinate pattern symmetric\n20 20 2\n4 9\n", "is a Matrix Market file"},
      {"% bip unweighted\n4 4\n4 9\n", "is a bipartite KONECT network"},
      {"<?xml version='1.0'?>\n", "is XML, such as GraphML"},
  }));
  CHECK_THROWS_WITH(network(file), says(message));
}

}  // namespace
}  // namespace lockstep::test::edge_list_test
