// The servers in Go: program WORKLOAD. It runs until its input is closed. See ../scenario.c.
package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

const smallBuffer, largeMessage = 1024, 64 * 1024

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func announce(address net.Addr) {
	fmt.Printf("address=%s\n", address)
}

func listen() net.Listener {
	// Keep-alive probes and Multipath TCP, both on by default, have costs that the others do not pay.
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	listener := must(config.Listen(context.Background(), "tcp", "127.0.0.1:0"))
	announce(listener.Addr())
	return listener
}

func echo(connection net.Conn, bufferSize int) {
	defer connection.Close()
	buffer := make([]byte, bufferSize)
	for {
		got, err := connection.Read(buffer)
		if err != nil {
			return
		}
		if _, err := connection.Write(buffer[:got]); err != nil {
			return
		}
	}
}

func serveStreams(listener net.Listener, bufferSize int) {
	for {
		go echo(must(listener.Accept()), bufferSize)
	}
}

func serveDatagrams() {
	socket := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	announce(socket.LocalAddr())
	buffer := make([]byte, smallBuffer)
	for {
		got, peer, err := socket.ReadFromUDPAddrPort(buffer)
		must(socket.WriteToUDPAddrPort(buffer[:must(got, err)], peer))
	}
}

// The time limits are those of the C server.
func serveHTTP() {
	hello := func(reply http.ResponseWriter, _ *http.Request) {
		reply.Header().Set("Content-Type", "text/plain")
		io.WriteString(reply, "Hello, world\n")
	}
	server := http.Server{
		Handler:      http.HandlerFunc(hello),
		ReadTimeout:  10 * time.Second,
		WriteTimeout: 10 * time.Second,
		IdleTimeout:  time.Minute,
	}
	log.Fatal(server.Serve(listen()))
}

func serve(workload string) {
	bufferSize := smallBuffer
	if strings.HasSuffix(workload, "-64k") {
		bufferSize = largeMessage
	}
	switch protocol, _, _ := strings.Cut(workload, "-"); protocol {
	case "echo":
		serveStreams(listen(), bufferSize)
	case "tls":
		path := os.Getenv("BENCH_CERTIFICATE")
		config := tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(path, path))}}
		serveStreams(tls.NewListener(listen(), &config), bufferSize)
	case "udp":
		serveDatagrams()
	case "http":
		serveHTTP()
	default:
		log.Fatalf("%s: no such workload", workload)
	}
}

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: program WORKLOAD")
	}
	go serve(os.Args[1])
	must(io.Copy(io.Discard, os.Stdin))
}
