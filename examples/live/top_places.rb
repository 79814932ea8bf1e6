# frozen_string_literal: true

# Asks the profiler where this script's memory is.
#
#     collect --live -H off --script-frames on ruby top_places.rb
require 'fiddle'

# Under collect --live the functions are in the process already.
module Heapledger
  WORD = Fiddle::TYPE_LONG
  POINTER = Fiddle::TYPE_VOIDP
  # A structure may end early: these hold only the first members.
  COUNTERS_SIZE = 16
  PLACE_SIZE = 24

  def self.call(name, result, *arguments)
    types = arguments.map { |argument| argument.is_a?(String) ? POINTER : WORD }
    Fiddle::Function.new(Fiddle::Handle::DEFAULT["heapledger_live_#{name}"], types, result)
                    .call(*arguments)
  end

  def self.active?
    call(:is_active, Fiddle::TYPE_INT) == 1
  rescue Fiddle::DLError
    false
  end

  def self.unrecorded
    call(:suspend, Fiddle::TYPE_INT)
    yield
  ensure
    call(:resume, Fiddle::TYPE_INT)
  end

  # Returns the level and the peak.
  def self.counters
    buffer = "\0".b * COUNTERS_SIZE
    call(:counters, Fiddle::TYPE_INT, buffer, COUNTERS_SIZE)
    buffer.unpack('Q*')
  end

  # Returns the id, live bytes and live blocks of each place.
  def self.places(min_bytes, limit)
    buffer = "\0".b * (PLACE_SIZE * limit)
    count = call(:places, WORD, min_bytes, buffer, limit, PLACE_SIZE)
    buffer.unpack('Q*').each_slice(3).first(count)
  end

  def self.location(id)
    buffer = "\0".b * 1000
    call(:location, WORD, id, buffer, buffer.size)
    buffer.unpack1('Z*')
  end
end

CACHE = Array.new(100) { 'x' * 100_000 }

if Heapledger.active?
  Heapledger.unrecorded do
    level, peak = Heapledger.counters
    puts "level #{level}, peak #{peak}"
    Heapledger.places(1_000_000, 3).each do |id, bytes, blocks|
      puts "#{bytes} bytes live in #{blocks} blocks: #{Heapledger.location(id)}"
    end
  end
else
  puts 'inactive: run me under collect --live'
end
