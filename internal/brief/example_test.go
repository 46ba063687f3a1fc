package brief_test

import (
	"fmt"

	"github.com/parley/parley/internal/brief"
)

func Example() {
	type job struct {
		Name string
		Next *job
	}
	loop := &job{Name: "a"}
	loop.Next = loop
	fmt.Println(brief.Value(loop, 80))
	fmt.Println(brief.Value(make([]int, 1_000_000), 10))
	fmt.Println(brief.Text("two\nlines", 80))
	// Output:
	// &job{Name:"a" Next:*job}
	// [0 0 0 0 0…
	// two\nlines
}
