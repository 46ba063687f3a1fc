//go:build race

package explore

// memoryCost is how many bytes the process takes for each byte of its heap. The race
// detector keeps two more, which GOMEMLIMIT does not count.
const memoryCost = 3
