package state

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"sync"
)

// compressors are reused because each holds about a megabyte.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func marshal(value any) ([]byte, error) {
	var out bytes.Buffer
	writer := json.NewEncoder(&out)
	// Escaping would change the objects' bytes, and so their hashes.
	writer.SetEscapeHTML(false)
	err := writer.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

func compress(plain []byte) []byte {
	var out bytes.Buffer
	writer := compressors.Get().(*gzip.Writer)
	defer compressors.Put(writer)
	writer.Reset(&out)
	// A bytes.Buffer takes every write.
	_, _ = writer.Write(plain)
	_ = writer.Close()
	return out.Bytes()
}

// inflate stops at limit, which bounds what a damaged Secret can make us allocate.
func inflate(data []byte, limit int) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	// Reading to the end checks the checksum.
	plain, err := io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(plain) > limit {
		return nil, fmt.Errorf("inflates to more than %s", formatBytes(limit))
	}
	return plain, nil
}

func digestOf(plain []byte) string {
	sum := sha256.Sum256(plain)
	return hex.EncodeToString(sum[:16])
}
