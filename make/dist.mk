# One tree of files, which is installed, archived or put in a wheel.

PREFIX ?= $(HOME)/.local
TREE := rowgate-$(VERSION)-$(PLATFORM)
DIST := build/dist

.PHONY: tree install uninstall dist wheel test-dist

tree: all
	@rm -rf $(DIST)/$(TREE)
	@mkdir -p $(addprefix $(DIST)/$(TREE)/,bin lib/rowgate share/doc/rowgate \
		share/bash-completion/completions share/zsh/site-functions share/fish/vendor_completions.d)
	@cp build/bin/rowgate $(DIST)/$(TREE)/bin/
	@cp $(LIBRARY) $(EXTENSION) $(DIST)/$(TREE)/lib/rowgate/
	@cp -R README.md LICENSE docs $(DIST)/$(TREE)/share/doc/rowgate/
	@cp $(dir $(LIBRARY))LICENSE $(DIST)/$(TREE)/share/doc/rowgate/LICENSE.duckdb
	@build/bin/rowgate completions bash > $(DIST)/$(TREE)/share/bash-completion/completions/rowgate
	@build/bin/rowgate completions zsh > $(DIST)/$(TREE)/share/zsh/site-functions/_rowgate
	@build/bin/rowgate completions fish > $(DIST)/$(TREE)/share/fish/vendor_completions.d/rowgate.fish

# Not every shell expands the tilde in PREFIX=~/somewhere.
TARGET = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))

# Old files are removed and not overwritten, since a running program may have them mapped.
install: tree uninstall
	@mkdir -p "$(TARGET)"
	@cp -R $(DIST)/$(TREE)/* "$(TARGET)/"
	@echo "Installed $(TARGET)/bin/rowgate, and the extension as $(TARGET)/lib/rowgate/rowgate.duckdb_extension"

uninstall:
	@[ ! -d "$(TARGET)" ] || { cd "$(TARGET)" && rm -rf bin/rowgate lib/rowgate share/doc/rowgate \
		share/bash-completion/completions/rowgate share/zsh/site-functions/_rowgate share/fish/vendor_completions.d/rowgate.fish; }

dist: tree wheel
	tar -czf $(DIST)/$(TREE).tar.gz -C $(DIST) $(TREE)

wheel: tree .deps/venv-tools/installed
	@rm -f $(DIST)/*.whl
	$(TOOLS)/python packaging/build_wheel.py $(DIST)/$(TREE) $(VERSION)

test-dist: dist .deps/duckdb-2.0.1/installed
	$(TOOLS)/pytest -q tests/test_dist.py
