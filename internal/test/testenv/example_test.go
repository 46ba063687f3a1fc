package testenv_test

import (
	"fmt"

	"github.com/parley/parley/internal/test/testenv"
)

func ExampleSize() {
	programs := testenv.Size(200, 50_000)
	fmt.Println((programs == 50_000) == testenv.Long())
	// Output: true
}
