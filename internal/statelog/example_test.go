package statelog_test

import (
	"fmt"
	"log"
	"os"

	"github.com/parley/parley/internal/statelog"
)

func Example() {
	dir, err := os.MkdirTemp("", "state")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	for range 3 {
		disk, state, err := statelog.Open(dir)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%q\n", state["starts"])
		if err := disk.Commit([]statelog.Change{{Key: "starts", Value: append(state["starts"], 'I')}}); err != nil {
			log.Fatal(err)
		}
		if err := disk.Close(); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// ""
	// "I"
	// "II"
}
