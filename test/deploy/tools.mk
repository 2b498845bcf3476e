# These tests are a module of their own, to keep Kubernetes' types out of the product's.

HELM_VERSION := 4.2.0
HELM_DIR := $(CURDIR)/bin/helm-$(HELM_VERSION)

TOOLS += $(HELM_DIR)/bin/helm
CHECKS += deploy-check

$(HELM_DIR)/bin/helm:
ifneq ($(shell command -v micromamba),)
	micromamba create --quiet --yes --prefix $(HELM_DIR) --channel conda-forge kubernetes-helm=$(HELM_VERSION)
else
	GOBIN=$(@D) go install helm.sh/helm/v4/cmd/helm@v$(HELM_VERSION)
endif

DEPLOY_TAGS := lab

.PHONY: deploy-check deploy-long
deploy-check: tools
	cd test/deploy && $(GOLANGCI) run --allow-parallel-runners && go vet -tags lab,long ./...
	cd test/deploy && PATH="$(HELM_DIR)/bin:$$PATH" go test -tags $(DEPLOY_TAGS) -count 1 ./...

# Adds the image, which buildah builds as root, and the systemd unit.
deploy-long:
	@$(call apt,buildah busybox-static systemd)
	$(MAKE) deploy-check DEPLOY_TAGS=lab,long
