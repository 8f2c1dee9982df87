# SPDX-License-Identifier: GPL-2.0-only
# Usage: awk -f from_headers.awk HEADER...
#
# The kernel has no strings for these constants, so this lists their names as C arrays. The compiler
# gives the values. It is POSIX awk, as DKMS has no other.

function add(list, name) {
	if (!(name in is_listed))
		rows[list] = rows[list] "#ifdef " name "\n\tLKVM_ROW(" name "),\n#endif\n"
	is_listed[name] = 1
}

# Hexadecimal digits, padded so that text compares as numbers do.
function padded(number) {
	number = tolower(substr(number, 3))
	return "x" substr("0000000000000000", length(number) + 1) number
}

# A mask is named after its MSR, as in MSR_IA32_VMX_MISC_PREEMPTION_TIMER_SCALE. So are some MSRs,
# such as MSR_IA32_XFD_ERR, but those have a higher index than the one that they are named after.
function is_mask(name, value,    stem) {
	if (name ~ /_(RSVD|RESERVED|BITS?|SHIFT)$/)
		return 1
	if (name ~ /^HV_/)
		return padded(value) !~ /^x000000004000/
	for (stem = name; sub(/_[^_]*$/, "", stem);)
		if (stem in indexes && padded(value) < indexes[stem])
			return 1
	return 0
}

# Of two names for an index the first stays, so the architectural ones have a list of their own.
function add_msr(name, value) {
	# These are of processors that KVM doesn't run on, and their indexes have been reused.
	if (name ~ /^MSR_(P4|KNC|K6|IDT|TMTA|GEODE|ATOM_PKG)_/ ||
	    name ~ /^MSR_IA32_MCG_E([A-D]X|[SD]I|[BSI]P|FLAGS)$/)
		return
	if (value ~ /^0[xX][0-9a-fA-F]+$/) {
		if (is_mask(name, value))
			return
		indexes[name] = padded(value)
	} else if (value !~ /^(HV_REGISTER_[A-Z0-9_]+|\(MSR_[A-Z0-9_]+\+[0-9]+\))$/) {
		return
	}
	add(name ~ /^MSR_IA32_/ ? "architectural_msrs" : "other_msrs", name)
}

# It may stay empty: Linux 7.3 has these in no header that a module can include.
FNR == 1 && FILENAME ~ /x86\/include\/asm\/kvm_host\.h$/ {
	rows["apicv_inhibits"] = ""
}

/\\$/ {
	held = held substr($0, 1, length($0) - 1)
	next
}

{
	$0 = held $0
	held = ""
	sub(/\/[*\/].*/, "")
}

$1 ~ /^APICV_INHIBIT_REASON_[A-Z0-9_]+,$/ && NF == 1 {
	rows["apicv_inhibits"] = rows["apicv_inhibits"] "\tLKVM_ROW(" substr($1, 1, length($1) - 1) "),\n"
}

$1 == "#define" && $2 ~ /^[A-Za-z0-9_]+$/ {
	value = ""
	for (i = 3; i <= NF; i++)
		value = value $i
	if ($2 ~ /^(HV_X64_)?MSR_/)
		add_msr($2, value)
	else if ($2 ~ /^APICV_INHIBIT_REASON_/ && value ~ /^[0-9]+$/)
		add("apicv_inhibits", $2)
	else if ($2 ~ /^KVM_HC_/ && $2 !~ /^KVM_HC_(PPC_|MIPS_|FEATURES)/ && value ~ /^[0-9]+$/)
		add("hypercalls", $2)
	else if ($2 ~ /^(HVCALL_|HV_EXT_CALL_)/ && $2 !~ /_MAX$/ && value ~ /^0x[0-9a-fA-F]+$/)
		add("hyperv_calls", $2)
	else if (value ~ /^(PSCI_0_2_FN(64)?|ARM_SMCCC_CALL_VAL)\(/)
		add("smccc_calls", $2)
	else if ($2 ~ /^SYS_/ && value ~ /^sys_reg\([0-9,]+\)$/)
		add("system_registers", $2)
}

END {
	print "/* Made from the kernel's headers by from_headers.awk. */"
	for (list in rows)
		printf "static const struct lkvm_enum_row lkvm_header_%s[] = {\n%s};\n", list, rows[list]
}
