// Prints IDs from four goroutines, until standard input ends.
package main

import (
	"clients/ids"
	"encoding/json"
	"io"
	"log"
	"os"
	"time"
)

type row struct {
	ID int64 `json:"id,string"`
}

func main() {
	client := ids.Client{Address: os.Args[1]}
	for range 4 {
		go func() {
			for range time.Tick(10 * time.Millisecond) {
				for range 20 {
					id, err := client.Next()
					if err != nil {
						log.Fatal(err)
					}
					json.NewEncoder(os.Stdout).Encode(row{id})
				}
			}
		}()
	}
	io.Copy(io.Discard, os.Stdin)
}
