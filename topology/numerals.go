package topology

import "strconv"

// numerals remembers the nodes whose names are small numbers, as in most large
// files. It is only a short cut to the map of names, which is many times larger,
// and so falls out of the processor's cache much sooner. Without it, a million
// edges take about a third more CPU time to read.
type numerals []int32 // by the number, its node plus 1

// numeral returns the number whose one spelling is name, or -1: "07" is not "7".
func numeral(name []byte) int {
	if len(name) > 9 || !isInteger(name) || name[0] == '0' && len(name) > 1 {
		return -1
	}
	number, _ := strconv.Atoi(string(name))
	return number
}

func (ns numerals) has(number int) bool { return 0 <= number && number < len(ns) && ns[number] != 0 }

// remember leaves out a number that is large for so many nodes, so that memory
// follows the graph and not its largest name.
func (ns *numerals) remember(number, node, nodes int) {
	if number < 0 || number/8 > nodes {
		return
	}
	if more := number + 1 - len(*ns); more > 0 {
		*ns = append(*ns, make([]int32, more)...)
	}
	(*ns)[number] = int32(node) + 1
}
