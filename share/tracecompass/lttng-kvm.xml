<?xml version="1.0" encoding="UTF-8"?>
<!-- SPDX-License-Identifier: GPL-2.0-only -->
<!--
  KVM exits for Trace Compass. Names are the labels of the trace's own `reason` enumeration.

  VMs/PID/TID          "in guest", or the name of the exit being handled
  VMs/PID/TID/vcpu     the thread's vCPU
  VMs/PID/TID/since    when the exit being handled began; null in the guest
  Exits/NAME           exits so far
  Loss/until           an exit up to this time has no trustworthy duration
  Loss/gap             not 0 while the module can't record entries or exits

  A script's numbers are doubles, too short for a timestamp, so scripts take one as text.
-->
<tmfxml xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
        xsi:noNamespaceSchemaLocation="xmlDefinition.xsd">

  <timeGraphView id="lttng.kvm.timeline">
    <head>
      <analysis id="lttng.kvm.exits"/>
      <label value="vCPU timeline"/>
    </head>
    <entry path="VMs/*">
      <entry path="*" displayText="true">
        <display type="self"/>
        <name type="constant" value="vcpu"/>
      </entry>
    </entry>
  </timeGraphView>

  <xyView id="lttng.kvm.rates">
    <head>
      <analysis id="lttng.kvm.exits"/>
      <label value="Exits over time"/>
    </head>
    <entry path="Exits/*" displayType="delta">
      <display type="self"/>
    </entry>
  </xyView>

  <pattern id="lttng.kvm.exits" version="1">
    <head>
      <label value="KVM exits"/>
      <viewLabelPrefix value="KVM exit"/>
    </head>

    <location id="thread">
      <stateAttribute type="constant" value="VMs"/>
      <stateAttribute type="eventField" value="vm_pid"/>
      <stateAttribute type="eventField" value="vm_tid"/>
    </location>
    <location id="lost_until">
      <stateAttribute type="constant" value="Loss"/>
      <stateAttribute type="constant" value="until"/>
    </location>
    <location id="gap">
      <stateAttribute type="constant" value="Loss"/>
      <stateAttribute type="constant" value="gap"/>
    </location>

    <patternHandler>
      <test id="timed">
        <if>
          <and>
            <condition operator="ne">
              <stateAttribute type="location" value="thread"/>
              <stateAttribute type="constant" value="since"/>
              <stateValue type="null"/>
            </condition>
            <condition operator="gt">
              <stateAttribute type="location" value="thread"/>
              <stateAttribute type="constant" value="since"/>
              <stateValue type="query">
                <stateAttribute type="location" value="lost_until"/>
              </stateValue>
            </condition>
            <condition>
              <stateAttribute type="location" value="gap"/>
              <stateValue type="long" value="0"/>
            </condition>
          </and>
        </if>
      </test>

      <test id="hides_exits">
        <if>
          <condition>
            <stateValue type="script" value="String(/^kvm_(x86|arm64|riscv)_(entry|exit)$/.test(name))">
              <stateValue id="name" type="eventField" value="event"/>
            </stateValue>
            <stateValue type="string" value="true"/>
          </condition>
        </if>
      </test>

      <action id="start">
        <stateChange>
          <stateAttribute type="location" value="lost_until"/>
          <stateValue type="long" value="-1"/>
        </stateChange>
        <stateChange>
          <stateAttribute type="location" value="gap"/>
          <stateValue type="long" value="0"/>
        </stateChange>
      </action>

      <action id="name_vcpu">
        <stateChange>
          <stateAttribute type="location" value="thread"/>
          <stateAttribute type="constant" value="vcpu"/>
          <stateValue type="eventField" value="vcpu_id"/>
        </stateChange>
      </action>

      <action id="exit">
        <stateChange>
          <stateAttribute type="location" value="thread"/>
          <stateValue type="eventField" value="reason" forcedType="string"/>
        </stateChange>
        <stateChange>
          <stateAttribute type="location" value="thread"/>
          <stateAttribute type="constant" value="since"/>
          <stateValue type="eventField" value="timestamp"/>
        </stateChange>
        <stateChange>
          <stateAttribute type="constant" value="Exits"/>
          <stateAttribute type="eventField" value="reason"/>
          <stateValue type="long" value="1" increment="true"/>
        </stateChange>
      </action>

      <action id="measure">
        <segment>
          <segType>
            <segName>
              <stateValue type="query">
                <stateAttribute type="location" value="thread"/>
              </stateValue>
            </segName>
          </segType>
          <segTime>
            <begin type="query">
              <stateAttribute type="location" value="thread"/>
              <stateAttribute type="constant" value="since"/>
            </begin>
            <end type="eventField" value="timestamp"/>
          </segTime>
          <segContent>
            <segField name="pid" type="long">
              <stateValue type="eventField" value="vm_pid"/>
            </segField>
            <segField name="vcpu" type="long">
              <stateValue type="eventField" value="vcpu_id"/>
            </segField>
          </segContent>
        </segment>
      </action>

      <action id="enter">
        <stateChange>
          <stateAttribute type="location" value="thread"/>
          <stateValue type="string" value="in guest"/>
        </stateChange>
        <stateChange>
          <stateAttribute type="location" value="thread"/>
          <stateAttribute type="constant" value="since"/>
          <stateValue type="null"/>
        </stateChange>
      </action>

      <action id="lose">
        <stateChange>
          <stateAttribute type="constant" value="now"/>
          <stateValue type="eventField" value="timestamp" forcedType="string"/>
        </stateChange>
        <stateChange>
          <stateAttribute type="constant" value="before"/>
          <stateValue type="query" forcedType="string">
            <stateAttribute type="location" value="lost_until"/>
          </stateValue>
        </stateChange>
        <stateChange>
          <stateAttribute type="location" value="lost_until"/>
          <stateValue type="script" forcedType="long"
                      value="var Big = java.math.BigInteger;
                             new Big(now).add(Big.valueOf(length)).max(new Big(before)).toString()">
            <stateValue id="now" type="query">
              <stateAttribute type="constant" value="now"/>
            </stateValue>
            <stateValue id="before" type="query">
              <stateAttribute type="constant" value="before"/>
            </stateValue>
            <stateValue id="length" type="eventField" value="duration"/>
          </stateValue>
        </stateChange>
      </action>

      <action id="note_gap">
        <stateChange>
          <stateAttribute type="location" value="gap"/>
          <stateValue type="eventField" value="error"/>
        </stateChange>
        <stateChange>
          <if>
            <condition operator="lt">
              <stateAttribute type="location" value="lost_until"/>
              <stateValue type="eventField" value="timestamp"/>
            </condition>
          </if>
          <then>
            <stateAttribute type="location" value="lost_until"/>
            <stateValue type="eventField" value="timestamp"/>
          </then>
        </stateChange>
      </action>

      <!-- One scenario serves every vCPU: a scenario for each exit is searched at each event. -->
      <fsm id="vcpus" multiple="false">
        <initialState>
          <transition event="kvm_x86_exit|kvm_arm64_exit|kvm_riscv_exit" target="running"
                      action="start:name_vcpu:exit"/>
          <transition event="kvm_x86_entry|kvm_arm64_entry|kvm_riscv_entry" target="running"
                      action="start:name_vcpu:enter"/>
          <transition event="Lost event" target="running" action="start:lose"/>
          <transition event="kvm_statedump_gap" cond="hides_exits" target="running"
                      action="start:note_gap"/>
        </initialState>
        <state id="running">
          <transition event="kvm_x86_exit|kvm_arm64_exit|kvm_riscv_exit" target="running"
                      action="name_vcpu:exit"/>
          <transition event="kvm_x86_entry|kvm_arm64_entry|kvm_riscv_entry" cond="timed"
                      target="running" action="measure:enter"/>
          <transition event="kvm_x86_entry|kvm_arm64_entry|kvm_riscv_entry" target="running"
                      action="name_vcpu:enter"/>
          <transition event="Lost event" target="running" action="lose"/>
          <transition event="kvm_statedump_gap" cond="hides_exits" target="running"
                      action="note_gap"/>
        </state>
      </fsm>
    </patternHandler>
  </pattern>

  <pattern id="lttng.kvm.spans" version="1">
    <head>
      <label value="KVM exit spans"/>
      <viewLabelPrefix value="KVM span"/>
    </head>

    <patternHandler>
      <action id="measure">
        <stateChange>
          <stateAttribute type="constant" value="now"/>
          <stateValue type="eventField" value="timestamp" forcedType="string"/>
        </stateChange>
        <segment>
          <segType>
            <segName>
              <stateValue type="eventField" value="reason" forcedType="string"/>
            </segName>
          </segType>
          <segTime>
            <begin type="script" forcedType="long"
                   value="var Big = java.math.BigInteger;
                          new Big(now).subtract(Big.valueOf(length)).toString()">
              <stateValue id="now" type="query">
                <stateAttribute type="constant" value="now"/>
              </stateValue>
              <stateValue id="length" type="eventField" value="duration_ns"/>
            </begin>
            <end type="eventField" value="timestamp"/>
          </segTime>
          <segContent>
            <segField name="pid" type="long">
              <stateValue type="eventField" value="vm_pid"/>
            </segField>
            <segField name="vcpu" type="long">
              <stateValue type="eventField" value="vcpu_id"/>
            </segField>
          </segContent>
        </segment>
      </action>

      <fsm id="spans" multiple="false">
        <state id="running">
          <transition event="vmexit_span" target="running" action="measure"/>
        </state>
      </fsm>
    </patternHandler>
  </pattern>
</tmfxml>
