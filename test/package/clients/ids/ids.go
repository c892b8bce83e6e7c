package ids

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"
)

type Client struct {
	Address string // Such as "127.0.0.1:6464".
	mutex   sync.Mutex
	batch   []string
	expiry  time.Time
}

func (c *Client) Next() (int64, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	deadline := time.Now().Add(15 * time.Second)
	for len(c.batch) == 0 || time.Now().After(c.expiry) {
		if err := c.fetch(); err != nil {
			if time.Now().After(deadline) {
				return 0, err
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
	id := c.batch[0]
	c.batch = c.batch[1:]
	return strconv.ParseInt(id, 10, 64)
}

func (c *Client) fetch() error {
	client := http.Client{Timeout: 3 * time.Second}
	response, err := client.Post("http://"+c.Address+"/ids?count=100", "", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var body struct {
		IDs   []string
		Error string
	}
	if err := json.NewDecoder(response.Body).Decode(&body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("no IDs: %s", body.Error)
	}
	c.batch, c.expiry = body.IDs, time.Now().Add(time.Second)
	return nil
}
