package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"time"
)

type answer struct {
	Next   int       `json:"next"`
	Logits []float32 `json:"logits"`
}

// ServeHTTP answers a text with the byte that is likeliest to follow it.
func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	text, err := io.ReadAll(io.LimitReader(r.Body, length+1))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	switch logits, err := m.logits(r.Context(), text); {
	case errors.Is(err, errLength):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case err != nil:
		http.Error(w, err.Error(), http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer{slices.Index(logits, slices.Max(logits)), logits}) // only a client that left makes it fail
	}
}

// serve returns when ctx has ended, and the requests under way have too.
func serve(ctx context.Context, listener net.Listener, m *model) error {
	mux := http.NewServeMux()
	mux.Handle("POST /next", m)
	server, failed := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second}, make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}
