//go:build lab

package security

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"lagscope/test/lab"
)

const realm = "LAB.TEST"

// kdc is an MIT Kerberos server on loopback, which takes nothing from /etc or DNS.
type kdc struct {
	config, profile string
}

func startKDC(t *testing.T) kdc {
	t.Helper()
	address, dir := lab.FreeAddress(t), t.TempDir()
	k := kdc{
		config: lab.WriteFile(t, "krb5.conf", fmt.Sprintf(`[libdefaults]
  default_realm = %[1]s
  dns_lookup_kdc = false
  dns_lookup_realm = false
  udp_preference_limit = 1
[realms]
  %[1]s = {
    kdc = %[2]s
  }
`, realm, address)),
		// The lab holds the UDP port of the same number, so the KDC takes any other.
		profile: lab.WriteFile(t, "kdc.conf", fmt.Sprintf(`[realms]
  %[1]s = {
    kdc_listen = 127.0.0.1:0
    kdc_tcp_listen = %[2]s
    database_name = %[3]s/principals
    key_stash_file = %[3]s/stash
    default_principal_flags = +preauth
  }
[logging]
  default = STDERR
`, realm, address, dir)),
	}
	lab.Output(t, k.command("kdb5_util", "create", "-s", "-P", "master"))
	lab.Spawn(t, "kdc", k.command("krb5kdc", "-n")).AwaitLog("commencing operation")
	return k
}

func (k kdc) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join("/usr/sbin", program), args...)
	cmd.Env = append(os.Environ(), "KRB5_CONFIG="+k.config, "KRB5_KDC_PROFILE="+k.profile)
	return cmd
}

func (k kdc) addUser(t *testing.T, principal string) {
	t.Helper()
	lab.Output(t, k.command("kadmin.local", "add_principal", "-pw", password, principal))
}

// keytab gives a principal new keys, which puts its earlier keytabs out of date.
func (k kdc) keytab(t *testing.T, principal string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "keytab")
	lab.Output(t, k.command("kadmin.local", "ktadd", "-k", path, principal))
	return path
}
