TOOLS += security-tools

.PHONY: security-tools
security-tools:
	@$(call apt,krb5-kdc krb5-admin-server openssl)
