// Package peers measures netsim against protoactor-go. It is a module of its own,
// so that Parley's users do not depend on that library. From this folder:
//
//	go test -run '^$' -bench . -count 10 > new.txt
//	benchstat -col /impl new.txt
package peers
