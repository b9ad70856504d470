package protobuf

import (
	"errors"
	"fmt"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/ksim/ksim/internal/schema/source"
)

// imports finds files among a schema's references and the built-in ones, and nowhere else.
type imports struct {
	direct   []Reference
	byPath   map[string]*Schema // at any depth; of two with one path, the nearer
	registry *protoregistry.Files
	loaded   map[string]*loadedFile
}

type loadedFile struct {
	file    linker.File // nil while its own imports are loading
	exposed int         // itself, and what it passes on by public imports, once for each way
}

func newImports(references []Reference) *imports {
	i := &imports{references, map[string]*Schema{}, &protoregistry.Files{}, map[string]*loadedFile{}}
	for queue := references[:len(references):len(references)]; len(queue) > 0; queue = queue[1:] {
		if r := queue[0]; i.byPath[r.Path] == nil {
			i.byPath[r.Path], queue = r.Schema, append(queue, r.Schema.references...)
		}
	}
	return i
}

type importError struct {
	path  string
	cause error
}

func (e *importError) Error() string {
	return fmt.Sprintf("import %q: %v", source.Brief(e.path), e.cause)
}

// maxExposed bounds the libraries' look-ups, which follow every way through public imports.
const maxExposed = 2 * source.MaxReferences

// all loads what a file imports.
func (i *imports) all(file *descriptorpb.FileDescriptorProto) (files linker.Files, err error) {
	exposed := 0
	for _, path := range file.Dependency {
		loaded, err := i.load(path)
		if err != nil {
			return nil, &importError{path, err}
		}
		if exposed += loaded.exposed; exposed > maxExposed {
			return nil, &importError{path, fmt.Errorf("public imports add up to more than the limit of %d", maxExposed)}
		}
		files = append(files, loaded.file)
	}
	return files, nil
}

func (i *imports) load(path string) (*loadedFile, error) {
	if loaded := i.loaded[path]; loaded != nil {
		if loaded.file == nil {
			return nil, errors.New("it imports itself")
		}
		return loaded, nil
	}
	descriptor, err := i.find(path)
	if err != nil {
		return nil, err
	}
	loaded := &loadedFile{exposed: 1}
	i.loaded[path] = loaded
	files, err := i.all(descriptor)
	if err != nil {
		return nil, err
	}
	for _, public := range descriptor.PublicDependency {
		loaded.exposed += i.loaded[descriptor.Dependency[public]].exposed
	}
	file, err := i.register(descriptor)
	if err != nil {
		return nil, err
	}
	loaded.file, err = linker.NewFile(file, files)
	return loaded, err
}

func (i *imports) find(path string) (*descriptorpb.FileDescriptorProto, error) {
	s := i.byPath[path]
	if s == nil {
		if file := compiledIn(path); file != nil {
			return protodesc.ToFileDescriptorProto(file), nil
		}
		text, known := builtIn(path)
		if !known {
			return nil, errors.New("no reference has this name")
		}
		var err error
		if s, err = fromText(text, nil, false); err != nil {
			return nil, err
		}
	}
	descriptor := proto.Clone(s.descriptor).(*descriptorpb.FileDescriptorProto)
	descriptor.Name = &path
	return descriptor, nil
}

func (i *imports) register(descriptor *descriptorpb.FileDescriptorProto) (protoreflect.FileDescriptor, error) {
	file, err := protodesc.NewFile(descriptor, i.registry)
	if err == nil {
		err = i.registry.RegisterFile(file)
	}
	if err != nil {
		return nil, tidy(err)
	}
	return file, nil
}
