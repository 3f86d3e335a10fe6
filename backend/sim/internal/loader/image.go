package loader

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
)

// A linked image is text: this line with the limit on registers and the length of each
// input, then the inputs.
const bundleHead = "// cutwin link 1:"

// substituteNote ends an input whose PTX serves for machine code, and so may be for another target.
func substituteNote(capability int) []byte {
	return fmt.Appendf(nil, "\n// It serves for machine code for sm_%d.\n", capability)
}

func bundle(sources []source, maxRegisters int) []byte {
	image := fmt.Append(nil, bundleHead, " ", maxRegisters)
	for _, s := range sources {
		image = fmt.Append(image, " ", len(s.text)+len(s.note))
	}
	image = append(image, '\n')
	for _, s := range sources {
		image = append(append(image, s.text...), s.note...)
	}
	return append(image, 0)
}

// unbundle returns nothing for an image that is not a bundle.
func unbundle(image []byte) (texts [][]byte, maxRegisters int, err error) {
	rest, ok := bytes.CutPrefix(image, []byte(bundleHead+" "))
	if !ok {
		return nil, 0, nil
	}
	line, rest, _ := bytes.Cut(rest, []byte("\n"))
	limit, lengths, _ := bytes.Cut(line, []byte(" "))
	for field := range bytes.FieldsSeq(lengths) {
		n, err := strconv.Atoi(string(field))
		if err != nil || n < 0 || n > len(rest) || len(texts) == maxLinkInputs {
			return nil, 0, fmt.Errorf("the linked image is damaged at input %d", len(texts)+1)
		}
		texts, rest = append(texts, rest[:n]), rest[n:]
	}
	if maxRegisters, err = strconv.Atoi(string(limit)); err != nil || maxRegisters < 0 || len(texts) == 0 || len(bytes.Trim(rest, "\x00")) > 0 {
		return nil, 0, errors.New("the first line of the linked image is damaged")
	}
	return texts, maxRegisters, nil
}
