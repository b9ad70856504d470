package broker_test

import (
	"testing"

	"github.com/ksim/ksim/broker"
)

func TestRunDrivesSimulatedClients(t *testing.T) {
	err := broker.Start(t).Run(t.Context(), `topic orders
		produce orders value=a
		kill leader:orders/0
		produce orders value=b
		consume orders group=billing auto-commit=on
		expect rows values=a,b
		expect offset billing orders/0 committed=2`)
	if err != nil {
		t.Fatal(err)
	}
}
