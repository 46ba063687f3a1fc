package field_test

import (
	"fmt"

	"github.com/parley/parley/internal/field"
)

func Example() {
	b := field.AppendBytes(field.AppendInts(nil, 300), "name")
	for _, input := range [][]byte{b, b[:4], append(b, 0)} {
		s := field.Scanner{Rest: input}
		number, name := s.Int(1000), s.Bytes()
		fmt.Printf("%d %q %v\n", number, name, s.Finish())
	}
	// Output:
	// 300 "name" <nil>
	// 300 "" it is cut short
	// 300 "name" 1 bytes are left over
}
