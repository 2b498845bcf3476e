// Package rebalances proves the exporter's rebalances against real Kafka. Scripts drive real consumers, the
// brokers' own logs confirm what each step did, and several exporters watching at once are scored on it.
//
//	go test -tags lab ./test/rebalances                                       # the short run
//	go test -tags lab,long ./test/rebalances -v -run TestSeededScripts -seed 1  # the long one
//
// The flags -exporters, -groups, -kafka and -keep narrow a run and keep its logs.
package rebalances
