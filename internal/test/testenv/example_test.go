package testenv_test

import (
	"fmt"
	"os"

	"github.com/parley/parley/internal/test/testenv"
)

func ExampleSize() {
	defer os.Setenv("PARLEY_LONG", os.Getenv("PARLEY_LONG"))
	for _, long := range []string{"", "1"} {
		_ = os.Setenv("PARLEY_LONG", long) // the name is valid
		fmt.Println(testenv.Size(200, 50_000), "programs")
	}
	// Output:
	// 200 programs
	// 50000 programs
}
