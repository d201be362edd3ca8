// Inlines a function of its own, and one of the standard library's.
package main

import "math/bits"

func mix(value uint64) uint64 {
	return bits.Reverse64(value) * 31
}

//go:noinline
func churn(rounds int) (total uint64) {
	for round := 0; round < rounds; round++ {
		total += mix(total + uint64(round))
	}
	return
}

func main() {
	println(churn(50000000) != 0)
}
