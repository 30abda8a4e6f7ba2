//go:build !linux

package probe

import (
	"errors"
	"io"
	"net/netip"
)

func sendRaw([]byte, string, netip.Addr, bool) error { return errors.ErrUnsupported }

func (receiver) listen(func(beacon)) (io.Closer, error) { return nil, errors.ErrUnsupported }
