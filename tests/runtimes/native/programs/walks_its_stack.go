// Grows its stack and collects garbage: Go reads return addresses for both.
package main

import (
	"fmt"
	"runtime"
)

func deep(levels int) int {
	if levels == 0 {
		runtime.GC()
		return 0
	}
	return deep(levels-1) + 1
}

func main() {
	fmt.Println(deep(10000))
}
