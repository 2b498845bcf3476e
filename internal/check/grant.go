package check

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"slices"
	"strings"

	"lagscope/internal/kafka"
	"lagscope/internal/printable"
)

const (
	// everything is Kafka's wildcard.
	everything = "*"
	// maxNames is the most that a command names before it takes the wildcard.
	maxNames = 20
	// unknownPrincipal stands where only the broker can know.
	unknownPrincipal = "User:NAME"
)

// grant returns the command that gives a right on the named resources.
func (c *checker) grant(r right, names []string) string {
	if c.Kafka.UsesSASL() && c.Kafka.SASL.MechanismName() == kafka.MechanismAWS {
		return "allow kafka-cluster:" + r.iamAction + " in the IAM policy"
	}
	command := "kafka-acls.sh --bootstrap-server " + printable.ShellWord(c.bootstrap) + " --command-config admin.properties --add" +
		" --allow-principal " + printable.ShellWord(c.principal()) + " --operation " + r.operation
	if r.resource == "cluster" {
		return command + " --cluster"
	}
	if len(names) > maxNames || slices.Contains(names, everything) {
		names = []string{everything}
	}
	for _, name := range names {
		// With "=", a name that starts with a dash is not taken for an option.
		command += " --" + r.resource + "=" + printable.ShellWord(name)
	}
	return command
}

// principal follows Kafka's default mapping. No request tells a client who it is.
func (c *checker) principal() string {
	switch {
	case c.Principal != "":
		return c.Principal
	case c.Kafka.UsesSASL():
		name := c.Kafka.SASL.ShortName()
		if name == "" {
			return unknownPrincipal
		}
		return "User:" + name
	case c.Kafka.UsesTLS():
		if certificate, _ := c.Kafka.TLS.ClientCertificate(); certificate.Leaf != nil {
			return "User:" + distinguishedName(certificate.Leaf)
		}
	}
	return "User:ANONYMOUS"
}

// distinguishedName keeps the certificate's own order of attributes, as Java does and Subject.String does not.
func distinguishedName(certificate *x509.Certificate) string {
	var name pkix.RDNSequence
	_, _ = asn1.Unmarshal(certificate.RawSubject, &name) // It was parsed once already.
	const domainComponent, userID = "0.9.2342.19200300.100.1.25", "0.9.2342.19200300.100.1.1"
	javaNames := map[string]string{domainComponent: "DC", userID: "UID"}
	var parts []string
	for _, set := range slices.Backward(name) {
		part := pkix.RDNSequence{set}.String()
		if len(set) == 1 && javaNames[set[0].Type.String()] != "" {
			// Go writes these in hexadecimal, but escapes a common name as Java escapes them.
			part = javaNames[set[0].Type.String()] + strings.TrimPrefix(pkix.Name{CommonName: fmt.Sprint(set[0].Value)}.String(), "CN")
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}
