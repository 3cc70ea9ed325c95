package firmware

import (
	"archive/zip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/localfile"
	"rdmarun/transport"
)

// largestImage is twice the largest flash.
const largestImage = 256 << 20

// image is a firmware image on the control machine.
type image struct {
	label
	path string
	// member is its name within path, if that is a .zip.
	member string
	digest [sha256.Size]byte
}

func (i image) String() string { return strings.TrimSuffix(i.path+":"+i.member, ":") }

// catalogue holds the newest image for each PSID.
type catalogue map[string]image

func loadCatalogue(host *module.Host, inputs []module.Input) (catalogue, error) {
	var all []image
	for _, input := range inputs {
		paths, err := localfile.Expand(host, input, ".bin", ".zip")
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			images, err := localfile.Inspect(host, path, readImages)
			if err != nil {
				return nil, err
			}
			all = append(all, images...)
		}
	}
	newest := catalogue{}
	for _, candidate := range all {
		if newest[candidate.psid].version.before(candidate.version) {
			newest[candidate.psid] = candidate
		}
	}
	for _, candidate := range all {
		if chosen := newest[candidate.psid]; candidate.label == chosen.label && candidate.digest != chosen.digest {
			return nil, fmt.Errorf("%s and %s differ, yet both are version %s for PSID %s: name only one", chosen, candidate, chosen.version, chosen.psid)
		}
	}
	return newest, nil
}

func readImages(file string) ([]image, error) {
	if !localfile.HasSuffix(file, ".zip") {
		found, _, err := image{path: file}.read()
		return []image{found}, err
	}
	archive, err := zip.OpenReader(file)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	var images []image
	for _, member := range archive.File {
		if !localfile.HasSuffix(member.Name, ".bin") || strings.HasPrefix(path.Base(member.Name), ".") {
			continue
		}
		found, _, err := image{path: file, member: member.Name}.read()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", member.Name, err)
		}
		images = append(images, found)
	}
	if len(images) == 0 {
		return nil, errors.New("the archive holds no .bin image")
	}
	return images, nil
}

// read returns the image with its label and digest, and its bytes.
func (i image) read() (image, []byte, error) {
	var file io.ReadCloser
	var err error
	if i.member == "" {
		file, err = os.Open(i.path)
	} else {
		var archive *zip.ReadCloser
		if archive, err = zip.OpenReader(i.path); err == nil {
			defer archive.Close()
			file, err = archive.Open(i.member)
		}
	}
	if err != nil {
		return i, nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, largestImage+1))
	if err != nil {
		return i, nil, err
	}
	if len(data) > largestImage {
		return i, nil, errors.New("too large for a firmware image")
	}
	i.digest = sha256.Sum256(data)
	i.label, err = readLabel(data)
	return i, data, err
}

// source returns the image ready to push. Only images that a card needs are
// kept in memory, and once for all hosts.
func (i image) source(host *module.Host) (*transport.Source, error) {
	if i.member == "" {
		return host.Source(i.path)
	}
	return module.Once(host.Memo, fmt.Sprintf("image %x", i.digest), func() (*transport.Source, error) {
		_, data, err := i.read()
		return transport.BytesSource(data), err
	})
}
