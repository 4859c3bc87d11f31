site_name: groundwire
site_description: The same web_search and web_fetch for every model.
site_dir: build/manual
strict: true
use_directory_urls: false  # The built pages then also open from disk.
watch: [README.md, CHANGELOG.md, core, integrations]
exclude_docs: |
  /site/*.py
  __pycache__/
  /example-*/
extra_css: [site/style.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The theme's fonts come from another host.
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: teal
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: teal

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # as Git hosts do

hooks:
  - docs/site/reference.py
  - docs/site/repository.py

plugins:
  - search
  - autorefs:
      link_titles: false  # They would show internal paths.
  - mkdocstrings:
      handlers:
        python:
          paths: [core, integrations]
          options:
            allow_inspection: false
            docstring_section_style: list
            extensions: [docs/site/constructors.py, docs/site/aliases.py]
            filters: ["!^_"]
            inherited_members: true
            line_length: 100
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true
            signature_crossrefs: true
            unwrap_annotated: true

nav:
  - Get started:
      - Overview: index.md
      - Quickstart: quickstart.md
      - Recipes: recipes.md
      - Changelog: changelog.md
  - Guide:
      - Search:
          - Searching: search.md
          - Search that reads: read.md
          - Search providers: providers.md
          - Searching a folder: folder.md
      - Read pages:
          - Fetching: fetch.md
          - Main content: reader.md
          - Passages: passages.md
          - Rankers: rankers.md
          - Office files: office.md
          - Special sites: sites.md
      - Answer and check:
          - Asking a model: ask.md
          - Verifying citations: verify.md
          - Comparing: compare.md
          - Long conversations: context.md
          - Local models: local-models.md
  - Integrations:
      - The two tools: tools.md
      - In Python:
          - LangChain and LlamaIndex: frameworks.md
          - pydantic-ai and the Agents SDK: agents.md
          - Your own loop: protocols.md
      - As a server:
          - MCP: mcp.md
          - Gateway: gateway.md
          - Search APIs: search-apis.md
  - Operations:
      - Settings: settings.md
      - Policy and budgets: limits.md
      - Security: security.md
      - Cache and records: storage.md
      - Recording and replaying: replay.md
      - Deployment: deployment.md
      - Observability: observability.md
  - Reference:
      - Command line: cli.md
      - Errors: errors.md
      - Benchmarks: benchmarks.md
      - Python API:
          - Modules: api.md
          - groundwire: api/groundwire.md
          - groundwire.plugin: api/groundwire.plugin.md
          - groundwire.history: api/groundwire.history.md
          - groundwire.testing: api/groundwire.testing.md
          - groundwire.serving: api/groundwire.serving.md
          - groundwire.integration: api/groundwire.integration.md
          - groundwire_langchain: api/groundwire_langchain.md
          - groundwire_llamaindex: api/groundwire_llamaindex.md
          - groundwire_mcp: api/groundwire_mcp.md
          - groundwire_gateway: api/groundwire_gateway.md
          - groundwire_compare: api/groundwire_compare.md
  - Develop:
      - Writing plugins: plugins.md
      - Testing: testing.md
      - Architecture: architecture.md
      - Contributing: contributing.md
