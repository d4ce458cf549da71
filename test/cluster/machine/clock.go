//go:build linux

package main

import (
	"encoding/binary"
	"log"
	"net"
	"syscall"
	"time"
)

// An emulated clock starts up to a second off and then drifts. That makes new certificates
// invalid and puts spans out of order, and NTP takes too long to correct so little.
const clockAddress = hostIP + ":3737"

// startClock answers any datagram with the time.
func (m *machine) startClock() error {
	conn, err := net.ListenPacket("udp", clockAddress)
	if err != nil {
		return err
	}
	go func() {
		for {
			_, peer, err := conn.ReadFrom(make([]byte, 1))
			if err != nil {
				m.fail(err)
				return
			}
			_, _ = conn.WriteTo(binary.BigEndian.AppendUint64(nil, uint64(time.Now().UnixNano())), peer)
		}
	}()
	return nil
}

// followHostClock runs in the node, for ever.
func followHostClock() {
	for range time.Tick(2 * time.Second) {
		if err := syncClock(); err != nil {
			log.Print("clock: ", err)
		}
	}
}

func syncClock() error {
	conn, err := net.Dial("udp", clockAddress)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	sent := time.Now()
	_ = conn.SetDeadline(sent.Add(5 * time.Second))
	if _, err := conn.Write([]byte{0}); err != nil {
		return err
	}
	var host int64
	if err := binary.Read(conn, binary.BigEndian, &host); err != nil {
		return err
	}
	trip := time.Since(sent)
	offset := time.Unix(0, host).Sub(sent.Add(trip / 2))
	if offset.Abs() < trip+5*time.Millisecond {
		return nil
	}
	step := syscall.NsecToTimeval(offset.Nanoseconds())
	const adjSetOffset = 0x100
	_, err = syscall.Adjtimex(&syscall.Timex{Modes: adjSetOffset, Time: step})
	return err
}
