package topology_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/parley/parley/topology"
)

func Example() {
	cube, err := topology.NewCube(4, 2, topology.OneWay)
	if err != nil {
		log.Fatal(err)
	}
	from, to := cube.Node(0, 0), cube.Node(2, 1)
	fmt.Println(cube.Route(from, to)) // [0 1 2 6]

	detour, err := topology.RouteAround(cube, from, to, func(node int, p topology.Port) bool {
		return node == 1 && p == 0
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(detour) // [0 1 5 6]
	// Output:
	// [0 1 2 6]
	// [0 1 5 6]
}

func ExampleCube_DisjointRoutes() {
	cube, err := topology.NewCube(3, 2, topology.OneWay)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cube.DisjointRoutes(0, 1))
	// Output: [[0 1] [0 3 4 7 1]] <nil>
}

func ExampleReadEdgeList() {
	const file = "Source;Target;Weight\nOslo;New York;5,9\nNew York;Lima;5,8\n"
	g, err := topology.ReadEdgeList(strings.NewReader(file), false)
	if err != nil {
		log.Fatal(err)
	}
	oslo, _ := g.Index("Oslo")
	for node, hops := range topology.Distances(g, oslo) {
		fmt.Println(g.Name(node), hops)
	}
	// Output:
	// Oslo 0
	// New York 1
	// Lima 2
}

func ExampleEdgeListFormat() {
	const file = "Calls in May\nYear,Caller,Callee,Minutes\n2019,ann,#help,12\n"
	format := topology.EdgeListFormat{
		Separator: ',', SkipRows: 1, Header: true, Directed: true,
		From: "Caller", To: "Callee", Weight: "Minutes",
	}
	g, err := format.Read(strings.NewReader(file))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.Name(0), g.Name(1), g.Weight(0, 0)) // ann #help 12
	// Output: ann #help 12
}

func ExampleGraphMLFormat() {
	const file = `<graphml>
		<key id="d0" for="node" attr.name="label"/> <key id="d1" for="edge" attr.name="length"/>
		<graph>
			<node id="1"><data key="d0">mill</data></node> <node id="2"><data key="d0">quay</data></node>
			<edge source="1" target="2"><data key="d1">81.5</data></edge>
		</graph></graphml>`
	g, err := topology.GraphMLFormat{Weight: "length", Name: "label"}.Read(strings.NewReader(file))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.Name(0), g.Name(1), g.WeightName(), g.Weight(0, 0))
	// Output: mill quay length 81.5
}

func ExampleWriteDOT() {
	g, err := topology.ReadEdgeList(strings.NewReader("web db 2.5"), true)
	if err != nil {
		log.Fatal(err)
	}
	if err := topology.WriteDOT(os.Stdout, g); err != nil {
		log.Fatal(err)
	}
	// Output:
	// digraph {
	// 	0 [label="web"];
	// 	1 [label="db"];
	// 	0 -> 1 [label="2.5"];
	// }
}
