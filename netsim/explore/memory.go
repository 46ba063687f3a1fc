//go:build !race

package explore

// memoryCost is how many bytes the process takes for each byte of its heap.
const memoryCost = 1
