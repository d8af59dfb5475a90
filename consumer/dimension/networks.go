package dimension

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
	"unsafe"
)

// A network's key is its first address in IPv6 form, in which IPv4 addresses are mapped, and its prefix length.
// A range is an address, and one more than the offset of the row that serves from there up to the next range, or 0.
const (
	addressBytes = 16
	rangeBytes   = addressBytes + 4
	// mappedBits is the length of the prefix that holds the IPv4 addresses.
	mappedBits = 96
)

func appendNetwork(dst, text []byte) ([]byte, error) {
	network, err := netip.ParsePrefix(string(text))
	if err != nil {
		address, err := netip.ParseAddr(string(text))
		if err != nil {
			return nil, fmt.Errorf("%.60q is not a network such as 192.0.2.0/24 or 2001:db8::/32, or an address", text)
		}
		network = netip.PrefixFrom(address, address.BitLen())
	}
	first, length := network.Masked().Addr().As16(), network.Bits()
	if network.Addr().Is4() {
		length += mappedBits
	}
	return append(append(dst, first[:]...), byte(length)), nil
}

func networkOf(key []byte) netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom16([addressBytes]byte(key)), int(key[addressBytes]))
}

// after gives the first address past a network, which is not valid if there is none.
func after(network netip.Prefix) netip.Addr {
	last := network.Addr().As16()
	for bit := network.Bits(); bit < 8*addressBytes; bit++ {
		last[bit/8] |= 0x80 >> (bit % 8)
	}
	return netip.AddrFrom16(last).Next()
}

// flattenNetworks replaces the hash table with sorted ranges, each served by the longest prefix that holds it.
func (x *index) flattenNetworks() {
	offsets := make([]uint32, 0, x.rowCount)
	for offset := range x.eachRow {
		offsets = append(offsets, offset)
	}
	key := func(offset uint32) []byte { return keyOf(x.row(offset, nil)) }
	slices.SortFunc(offsets, func(a, b uint32) int { return bytes.Compare(key(a), key(b)) })

	var ranges []byte
	var open []uint32 // the networks that hold the current address, the longest last
	startRange := func(from netip.Addr) {
		first, row := from.As16(), uint32(0)
		if len(open) > 0 {
			row = open[len(open)-1] + 1
		}
		if last := len(ranges) - rangeBytes; last >= 0 && [addressBytes]byte(ranges[last:]) == first {
			ranges = ranges[:last]
		}
		ranges = binary.LittleEndian.AppendUint32(append(ranges, first[:]...), row)
	}
	closeBefore := func(address netip.Addr) {
		for len(open) > 0 {
			network := networkOf(key(open[len(open)-1]))
			if network.Contains(address) {
				return
			}
			open = open[:len(open)-1]
			if next := after(network); next.IsValid() {
				startRange(next)
			}
		}
	}
	for _, offset := range offsets {
		first := networkOf(key(offset)).Addr()
		closeBefore(first)
		open = append(open, offset)
		startRange(first)
	}
	closeBefore(netip.Addr{})
	x.slots.data, x.networks = ranges, true
}

func (x *index) findAddress(text []byte, failure *error) []byte {
	// The string is gone before text can change, and a copy would be an allocation for each look-up.
	address, err := netip.ParseAddr(unsafe.String(unsafe.SliceData(text), len(text)))
	if err != nil {
		return nil
	}
	wanted := address.As16()
	hi, lo := binary.BigEndian.Uint64(wanted[:]), binary.BigEndian.Uint64(wanted[8:])
	var serving uint32
	for from, to := 0, x.slots.length()/rangeBytes; from < to; {
		middle := (from + to) / 2
		entry := x.slots.at(middle*rangeBytes, rangeBytes, failure)
		if first := binary.BigEndian.Uint64(entry); first < hi || first == hi && binary.BigEndian.Uint64(entry[8:]) <= lo {
			from, serving = middle+1, binary.LittleEndian.Uint32(entry[addressBytes:])
		} else {
			to = middle
		}
	}
	if serving == 0 {
		return nil
	}
	row := x.row(serving-1, failure)
	// An IPv6 network such as ::/0 holds no IPv4 address.
	if *failure != nil || address.Unmap().Is4() && keyOf(row)[addressBytes] < mappedBits {
		return nil
	}
	return row
}
