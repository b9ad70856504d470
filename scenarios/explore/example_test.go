package explore_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ksim/ksim/scenarios/explore"
)

// A search shows that acks=1 can lose a record. Its Script says how.
func ExampleSearch() {
	result, err := explore.Search(context.Background(), explore.Options{Acks: "1"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Failure)
	// Output: loss
}
