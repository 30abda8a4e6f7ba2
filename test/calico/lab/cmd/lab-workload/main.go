// Command lab-workload is the program of the lab's sandboxes and test pods.
//
//	lab-workload              waits until it is told to end
//	lab-workload serve PORT   answers HTTP requests with its host name and the client's address
//	lab-workload get URL      prints the answer
//	lab-workload resolve NAME prints the addresses
package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

const timeout = 5 * time.Second

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	if err := run(ctx, os.Args[1:]); err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if len(args) == 0 {
		<-ctx.Done()
		return nil
	}
	if len(args) == 2 {
		switch args[0] {
		case "serve":
			return serve(ctx, args[1])
		case "get":
			return get(args[1])
		case "resolve":
			return resolve(ctx, args[1])
		}
	}
	return fmt.Errorf("%q is not one of: serve PORT, get URL, resolve NAME", args)
}

func serve(ctx context.Context, port string) error {
	name, err := os.Hostname()
	if err != nil {
		return err
	}
	server := &http.Server{Addr: ":" + port, ReadHeaderTimeout: timeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		client, _, _ := net.SplitHostPort(r.RemoteAddr) // the server wrote it
		fmt.Fprintf(w, "%s answers %s", name, client)
	})}
	context.AfterFunc(ctx, func() { server.Close() })
	return server.ListenAndServe()
}

func get(url string) error {
	response, err := (&http.Client{Timeout: timeout}).Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(os.Stdout, response.Body)
	return err
}

func resolve(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupHost(ctx, name)
	fmt.Println(strings.Join(addresses, " "))
	return err
}
