# What the scripted consumers need besides the lab's Kafka jars. The rest is built on first use.
CLIENT_PYTHON := $(if $(filter Darwin,$(shell uname)),$(HOME)/Library/Caches,$(or $(XDG_CACHE_HOME),$(HOME)/.cache))/lagscope/python

TOOLS += client-tools
.PHONY: client-tools
client-tools:
	test -x "$(CLIENT_PYTHON)/bin/pip" || python3 -m venv "$(CLIENT_PYTHON)"
	"$(CLIENT_PYTHON)/bin/pip" install --quiet --disable-pip-version-check -r test/clients/python/requirements.txt
	go -C test/clients/golang mod download

# The Go consumers are a module of their own, which the checks at the top do not reach.
CHECKS += client-check
.PHONY: client-check
client-check: $(GOLANGCI)
	cd test/clients/golang && $(GOLANGCI) run --allow-parallel-runners && go vet ./...
