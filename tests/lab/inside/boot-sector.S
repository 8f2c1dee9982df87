/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Bochs has no -kernel option. This boot sector reads the SECTORS that follow it on the first ATA
 * disk to the address BASE, and jumps to the kernel's PVH ENTRY with the start info at BASE.
 */
#define ATA 0x1f0

.macro ata_out register
	mov $ATA + \register, %dx
	out %al, %dx
.endm

	.code16
	.globl _start
_start:	cli
	cld
	xor %ax, %ax
	mov %ax, %ds
	mov $2, %al		/* open the A20 gate */
	out %al, $0x92
	lgdt gdt_pointer
	mov $0x11, %eax		/* protected mode, with caches on */
	mov %eax, %cr0
	ljmp $8, $flat

	.code32
flat:	mov $16, %ax
	mov %ax, %ds
	mov %ax, %es
	mov %ax, %ss
	mov $BASE, %edi
	mov $1, %ebx

sector:	mov $1, %al
	ata_out 2		/* how many */
	lea 0xe0000000(%ebx), %eax
	.irp register, 3, 4, 5, 6
	ata_out \register	/* which, by its linear address */
	shr $8, %eax
	.endr
	mov $0x20, %al
	ata_out 7		/* READ SECTORS */
busy:	in %dx, %al
	and $0x88, %al
	cmp $0x08, %al
	jne busy
	mov $ATA, %dx
	mov $256, %ecx
	rep insw
	inc %ebx
	cmp $SECTORS, %ebx
	jbe sector

	mov $BASE, %ebx
	mov $ENTRY, %eax
	jmp *%eax

gdt:	.quad 0, 0x00cf9b000000ffff, 0x00cf93000000ffff
gdt_pointer:
	.word 23
	.long gdt

	.org 510
	.word 0xaa55
