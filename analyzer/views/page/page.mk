# SPDX-License-Identifier: GPL-2.0-only
# The page's files become C initializers.

HTML_PARTS := $(patsubst %,$(BUILD)/gen/page.%.h,html css js)
TOOLS_GENERATED += $(HTML_PARTS)

$(HTML_PARTS): $(BUILD)/gen/page.%.h: analyzer/views/page/page.%
	@mkdir -p $(@D)
	@od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' > $@
