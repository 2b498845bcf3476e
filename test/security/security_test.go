//go:build lab

// Package security tests logins and permissions on a real broker with a listener for each way in.
package security

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"lagscope/internal/kafka/testca"
	"lagscope/test/lab"
)

const (
	password = "s3cret-word"
	// The group has committed 3 of the topic's 10 records.
	group, topic, lag = "billing", "app-orders", 7
)

type world struct {
	cluster *lab.Cluster
	kdc     kdc
	issuer  *issuer
	ca      *testca.Identity
	binary  string
	// trust and secret are flags: for the CA, and for a file with the password.
	trust, secret string
}

func TestSecurity(t *testing.T) {
	w := &world{kdc: startKDC(t), issuer: startIssuer(t), ca: testca.New(t, "lab CA"), binary: lab.Binary(t)}
	w.trust = "--tls.ca-file=" + lab.WriteFile(t, "ca.pem", w.ca.CertPEM())
	w.secret = "--sasl.password-file=" + lab.WriteFile(t, "password", password+"\n")
	w.startBroker(t)
	w.cluster.CreateTopic(topic, 1)
	w.cluster.Produce(topic, 0, 10)
	w.cluster.Commit(group, topic, 10-lag)

	t.Run("logins", w.testLogins)
	t.Run("mistakes", w.testMistakes)
	t.Run("rotation", w.testRotation)
	t.Run("permissions", w.testPermissions)
}

func (w *world) startBroker(t *testing.T) {
	t.Helper()
	const modules = "org.apache.kafka.common.security."
	broker, nowhere, keys := w.ca.Issue("broker"), lab.FreeAddress(t), w.issuer.url+"/keys"
	w.kdc.addUser(t, "kafka/127.0.0.1")
	kerberos := fmt.Sprintf(`com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true isInitiator=false keyTab=%q principal="kafka/127.0.0.1@%s";`,
		w.kdc.keytab(t, "kafka/127.0.0.1"), realm)
	w.cluster = lab.Start(t, lab.Options{
		Listeners: map[string]string{"MUTUAL": "SSL", "LOGIN": "SASL_SSL", "KERBEROS": "SASL_PLAINTEXT", "ASTRAY": "PLAINTEXT"},
		Advertise: func(_ int32, listener, address string) string {
			if listener == "ASTRAY" {
				return nowhere
			}
			return address
		},
		JVM: []string{"-Djava.security.krb5.conf=" + w.kdc.config, "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + keys},
		Properties: map[string]string{
			"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":           "User:ANONYMOUS;User:root;User:CN=root",
			"num.network.threads":   "1",

			"ssl.keystore.type":                    "PEM",
			"ssl.keystore.location":                lab.WriteFile(t, "broker.pem", broker.KeyPEM()+broker.CertPEM()),
			"ssl.truststore.type":                  "PEM",
			"ssl.truststore.location":              lab.WriteFile(t, "ca.pem", w.ca.CertPEM()),
			"listener.name.mutual.ssl.client.auth": "required",

			"listener.name.login.sasl.enabled.mechanisms":                        "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
			"listener.name.login.plain.sasl.jaas.config":                         fmt.Sprintf("%splain.PlainLoginModule required user_root=%q;", modules, password),
			"listener.name.login.scram-sha-256.sasl.jaas.config":                 modules + "scram.ScramLoginModule required;",
			"listener.name.login.scram-sha-256.connections.max.reauth.ms":        "3000",
			"listener.name.login.scram-sha-512.sasl.jaas.config":                 modules + "scram.ScramLoginModule required;",
			"listener.name.login.oauthbearer.sasl.jaas.config":                   modules + `oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
			"listener.name.login.oauthbearer.sasl.server.callback.handler.class": modules + "oauthbearer.OAuthBearerValidatorCallbackHandler",
			"listener.name.login.oauthbearer.connections.max.reauth.ms":          "3600000",
			"sasl.oauthbearer.jwks.endpoint.url":                                 keys,
			"sasl.oauthbearer.expected.audience":                                 audience,
			"sasl.oauthbearer.expected.issuer":                                   w.issuer.url,

			"listener.name.kerberos.sasl.enabled.mechanisms": "GSSAPI",
			"listener.name.kerberos.gssapi.sasl.jaas.config": kerberos,
			"sasl.kerberos.service.name":                     "kafka",
		},
	})
}

// on returns the flags for a listener, followed by more.
func (w *world) on(listener string, flags ...string) []string {
	return append([]string{"--kafka.server=" + w.cluster.Brokers[0].Listeners[listener]}, flags...)
}

func (w *world) setPassword(t *testing.T, user string, mechanism kadm.ScramMechanism, password string) {
	t.Helper()
	results, err := w.cluster.Admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: user, Mechanism: mechanism, Iterations: 4096, Password: password}})
	lab.Must(t, errors.Join(err, results.Error()))
}

// awaitCheck runs `lagscope check` until it has the wanted verdict and texts, since brokers learn of users and ACLs with a delay.
func (w *world) awaitCheck(t *testing.T, flags []string, passes bool, texts ...string) (report string) {
	t.Helper()
	lab.Eventually(t, "the check's verdict", func() error {
		output, err := exec.CommandContext(t.Context(), w.binary, append([]string{"check"}, flags...)...).CombinedOutput()
		report = string(output)
		wantNoSecret(t, report)
		if (err == nil) != passes || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(report, text) }) {
			return fmt.Errorf("want passing %t and %q, got %w:\n%s", passes, texts, err, report)
		}
		return nil
	})
	return report
}

func startExporter(t *testing.T, env []string, flags ...string) *lab.Exporter {
	t.Helper()
	exporter := lab.StartExporterWithEnv(t, env, append([]string{"--poll.interval=500ms", "--rebalance.watch-interval=500ms", "--log.level=debug"}, flags...)...)
	t.Cleanup(func() { wantNoSecret(t, exporter.Log()) })
	return exporter
}

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	const tokenStart = "eyJhbGci"
	if strings.Contains(text, password) || strings.Contains(text, tokenStart) {
		t.Errorf("a secret is in:\n%s", text)
	}
}

func awaitLag(exporter *lab.Exporter) {
	exporter.AwaitPage("the lag", func(page lab.Page) error {
		return errors.Join(page.Expect(1, "lagscope_up"), page.Expect(lag, "kafka_consumergroup_lag", "consumergroup", group))
	})
}

func awaitDown(exporter *lab.Exporter, cause string) {
	exporter.AwaitLog(cause)
	exporter.AwaitPage("lagscope_up to fall", func(page lab.Page) error { return page.Expect(0, "lagscope_up") })
}
