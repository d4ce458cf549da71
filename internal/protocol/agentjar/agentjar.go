// Package agentjar tells whether a file is a Java agent, and which files travel with it. It works on every platform.
package agentjar

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/reason"
)

// Describe reads the JAR at path. If it is of no use as an agent, the result has a Problem.
func Describe(path string) settings.JAR { return DescribeAs(path, path) }

// DescribeAs is Describe for a file that the user knows by another name.
func DescribeAs(path, name string) settings.JAR {
	file, size, problem := Open(path, name)
	if problem != nil {
		return settings.JAR{Problem: problem}
	}
	defer file.Close() //nolint:errcheck // only read
	return digested(file, name, Classes(file, size, name))
}

// DescribeFile gives the size and the digest of any regular file.
func DescribeFile(path string) settings.JAR { return describeFile(path, true) }

func describeFile(path string, hash bool) settings.JAR {
	file, size, problem := Open(path, path)
	if problem != nil {
		return settings.JAR{Problem: problem}
	}
	defer file.Close() //nolint:errcheck // only read
	if !hash {
		return settings.JAR{Size: size}
	}
	return digested(file, path, settings.JAR{Size: size})
}

func digested(file io.Reader, name string, jar settings.JAR) settings.JAR {
	if jar.Problem != nil {
		return jar
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return settings.JAR{Problem: reason.JARUnreadable.With("cannot read %s: %v", name, err)}
	}
	jar.SHA256 = hex.EncodeToString(hash.Sum(nil))
	return jar
}

// Open opens a regular file within the size limit, and returns its size. Problems call it name.
func Open(path, name string) (*os.File, int64, *reason.Problem) {
	// Stat comes first because opening a named pipe would block.
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil, 0, reason.JARMissing.With("%s does not exist", name)
	case err != nil:
		return nil, 0, reason.JARUnreadable.With("cannot read %s: %v", name, errors.Unwrap(err))
	case !info.Mode().IsRegular():
		return nil, 0, reason.JARInvalid.With("%s is not a regular file", name)
	case info.Size() > settings.MaxTreeBytes:
		return nil, 0, TooLarge(name, info.Size())
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, reason.JARUnreadable.With("cannot read %s: %v", name, errors.Unwrap(err))
	}
	return file, info.Size(), nil
}

// TooLarge is the problem of a JAR over settings.MaxTreeBytes.
func TooLarge(name string, size int64) *reason.Problem {
	return reason.JARTooLarge.With("%s has %d bytes, and the limit is %d MiB", name, size, settings.MaxTreeBytes>>20)
}

// Classes is Describe without the digest, for an open file.
func Classes(file io.ReaderAt, size int64, name string) settings.JAR {
	manifest, err := ReadManifest(file, size)
	if errors.Is(err, zip.ErrFormat) {
		return settings.JAR{Problem: reason.JARInvalid.With("%s is not a JAR", name)}
	}
	if err != nil {
		return settings.JAR{Problem: reason.JARInvalid.With("cannot read the manifest of %s: %v", name, err)}
	}
	jar := settings.JAR{Size: size, PremainClass: manifest["premain-class"], AgentClass: manifest["agent-class"]}
	if jar.PremainClass == "" && jar.AgentClass == "" {
		jar.Problem = reason.JARInvalid.With("%s has neither a Premain-Class nor an Agent-Class", name)
	}
	return jar
}

// LiveProblem says why a described JAR cannot be loaded into a running JVM, or returns nil.
func LiveProblem(jar settings.JAR, name string) *reason.Problem {
	if jar.Problem == nil && jar.AgentClass == "" {
		return reason.NoAgentClass.With("%s has a Premain-Class but no Agent-Class", name)
	}
	return jar.Problem
}
